//! The one test that spends money: `cargo test -p cli --test faults live -- --ignored`.

use std::process::Command;

use dw_test_support::{Running, json};

use crate::Job;

#[test]
#[ignore = "makes two small calls with your own Codex and login"]
fn a_real_model_answers_on_turn_and_exec() {
    for transport in ["turn", "exec"] {
        let job = Job::new(transport, &["Answer-with-the-note-hello"], json!({"reasoningEffort": "low"}));
        let mut command = Command::new(env!("CARGO_BIN_EXE_codex-dw"));

        let report = Running::start(command.args(job.arguments()).current_dir(&job.environment.project))
            .finish()
            .succeeds()
            .json();

        assert!(report["result"][0]["note"].is_string() && report["tokens"].as_u64() > Some(0), "{report}");
    }
}
