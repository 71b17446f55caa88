//! The journal's reader and its fold.

use std::fs::{self, File};
use std::io::Write;

use dw_journal::{Event, Record, RunState, RunStore, StoreError};
use serde_json::{Value, json};

pub fn check(text: &str) {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("run/events.jsonl");
    fs::create_dir(path.parent().unwrap()).unwrap();
    let mut file = File::create(&path).unwrap();
    let run = RunStore::new(home.path().to_owned()).find_run(Some("run")).unwrap();

    // A reader that meets the journal half written must end up where one that reads it whole does.
    let (first, rest) = text.as_bytes().split_at(text.find('\n').map_or(0, |end| end + 1));
    let (early, late) = rest.split_at(rest.len() / 2);
    file.write_all(&[first, early].concat()).unwrap();
    let mut follower = run.open_reader().unwrap();
    let Ok(Some(mut followed)) = follower.read_initial_state() else { return };
    let caught_up = follower.apply_new_records(&mut followed);
    file.write_all(late).unwrap();
    let caught_up = caught_up.and_then(|()| follower.apply_new_records(&mut followed));

    let whole = fold(&run);
    assert_eq!(caught_up.ok().map(|()| json!(followed)), whole.as_ref().ok().map(|state| json!(state)));

    // Taking the run over drops at most a torn last line, and only from a journal that is otherwise sound.
    let taken = run.acquire_lock().map(|journal| journal.into_state());
    let repaired = fs::read_to_string(&path).unwrap();
    let (Ok(before), Ok(after)) = (whole, taken) else { return assert_eq!(repaired, text) };
    let kept = text.rfind('\n').and_then(|end| text[..end].rfind('\n')).map_or(first.len(), |end| end + 1);
    assert!(repaired.starts_with(&text[..kept]) && after.progress.status.is_terminal());
    assert_eq!(answers(&fold(&run).unwrap()), answers(&before));
}

fn fold(run: &dw_journal::StoredRun) -> Result<RunState, StoreError> {
    let mut reader = run.open_reader()?;
    let mut state = reader.read_initial_state()?.unwrap();
    while let Some(record) = reader.read_record()? {
        let written = serde_json::to_string(&record).unwrap();
        assert_eq!(serde_json::to_string(&serde_json::from_str::<Record>(&written).unwrap()).unwrap(), written);
        let tokens = state.usage.total_tokens();
        state.apply_record(&record);

        let summary = state.summarize();
        assert!(
            summary.tokens >= tokens && state.calls.values().all(|call| call.usage.total_tokens() <= summary.tokens)
        );
        assert!(state.phases.values().flat_map(|phase| &phase.calls).all(|id| state.calls.contains_key(id)));
        let ends_run =
            matches!(record.event, Event::RunCompleted(_) | Event::RunFailed { .. } | Event::RunStopped { .. });
        assert!(!ends_run || record.phase_id.is_some() || summary.status.is_terminal() && summary.calls.running == 0);
    }
    Ok(state)
}

fn answers(state: &RunState) -> Vec<(&String, &Option<Value>)> {
    state.calls.iter().map(|(id, call)| (id, &call.output)).collect()
}
