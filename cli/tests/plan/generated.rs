//! A workflow that compiles without a warning never fails on a selector, and stays within its call bounds.
//!
//! Each workflow is built by random edits, and an edit that causes a diagnostic is reverted, so the workflows are near
//! the boundary of what the checker accepts. Each runs with dry answers, then with random answers and failures.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

use async_trait::async_trait;
use dw_agent::{
    AgentBackend, Backend, CancellationToken, CommandOutput, CommandRequest, CommandRunner, DryRunBackend, Turn,
    TurnObserver,
};
use dw_driver::{CompileOptions, MemoryFiles};
use dw_executor::{Services, Unattended};
use dw_ir::{Failure, FailureKind, Profile};
use dw_journal::{Journal, Settings, TransportKind};
use dw_planner::{Options, Plan};
use fastrand::Rng;
use serde_json::{Value, json};

const WORKFLOW_COUNT: u64 = 12;
const INJECTED_FAILURE: &str = "an injected failure";

fn build_closed_object(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().unwrap().keys().collect();
    json!({ "type": "object", "additionalProperties": false, "required": required, "properties": properties })
}

/// The schema of the arguments and of every answer.
fn build_schema() -> Value {
    let entry = build_closed_object(json!({ "id": { "type": "integer" }, "flag": { "type": "boolean" } }));
    build_closed_object(json!({
        "flag": { "type": "boolean" },
        "maybe": { "anyOf": [entry, { "type": "null" }] },
        "list": { "type": "array", "maxItems": 2, "items": entry },
    }))
}

fn generate_instance(rng: &mut Rng) -> Value {
    let (length, has_maybe, flag) = (rng.u32(0..3), rng.bool(), rng.bool());
    let mut entry = |id| json!({ "id": id, "flag": rng.bool() });
    json!({ "flag": flag, "maybe": has_maybe.then(|| entry(9)), "list": (0..length).map(entry).collect::<Value>() })
}

fn choose_word<'a>(rng: &mut Rng, choices: &'a str) -> &'a str {
    rng.choice(choices.split(' ').collect::<Vec<_>>()).unwrap()
}

fn generate_selector(rng: &mut Rng, phases: usize) -> String {
    let root = match choose_word(rng, "args item input outputs outputs outputs") {
        "outputs" => {
            format!("outputs.p{}{}", rng.usize(0..phases.max(1)), choose_word(rng, "    .a .0 .a.value .0.value"))
        }
        root => root.to_owned(),
    };
    root + choose_word(rng, " .flag .flag .id .ok .maybe .maybe.flag .list .list .list.0.flag .value.flag .value")
}

fn generate_condition(rng: &mut Rng, phases: usize) -> Value {
    let select = generate_selector(rng, phases);
    match rng.u8(0..4) {
        0 => json!({ "select": select, "notEquals": null }),
        1 => json!({ "select": select, "equals": rng.bool() }),
        _ => select.into(),
    }
}

fn generate_phase(rng: &mut Rng, position: usize) -> Value {
    let agent = |id| json!({ "id": id, "prompt": "Go.", "outputSchema": build_schema() });
    let mut writer = agent("a");
    writer["mode"] = "mutating".into();
    writer["ownership"] = json!(["src/**"]);
    writer["verification"] = json!({ "prompt": "Check.", "repairs": 1, "outputSchema": build_closed_object(json!({ "accepted": { "type": "boolean" } })) });
    let on_error = choose_word(rng, "fail continue");
    let items = if rng.bool() {
        json!([{ "id": 1, "flag": true }, { "id": 2 }])
    } else {
        json!({ "select": generate_selector(rng, position) })
    };
    let mut phase = match rng.u8(0..9) {
        0 => json!({ "type": "agent", "agent": agent("a") }),
        1 => json!({ "type": "agent", "agent": writer }),
        2 => json!({ "type": "parallel", "onError": on_error, "agents": [agent("a"), agent("b")] }),
        3 => {
            json!({ "type": "loop", "maxIterations": 4, "until": choose_word(rng, "flag maybe.flag"), "agent": agent("a") })
        }
        4 => json!({ "type": "command", "command": { "id": "a", "run": ["true"], "allowFailure": true } }),
        _ => json!({ "type": "pipeline", "onError": on_error, "items": items, "stages": [agent("a"), agent("b")] }),
    };
    phase["id"] = format!("p{position}").into();
    phase
}

/// Adds a condition, a key, a first input or a placeholder to the last phase.
fn mutate_last_phase(rng: &mut Rng, phases: &mut [Value]) {
    let earlier = phases.len() - 1;
    let (phase, inner) = (&mut phases[earlier], choose_word(rng, "/agent /agents/1 /stages/0 /stages/1"));
    match (rng.u8(0..10), phase.pointer_mut(inner)) {
        (0, _) => phase["when"] = generate_condition(rng, earlier),
        (1, _) => phase["key"] = choose_word(rng, "id flag value.id").into(),
        (2, Some(step)) => step["input"] = generate_instance(rng),
        (3 | 4, Some(step)) => step["when"] = generate_condition(rng, earlier),
        (_, Some(step)) => {
            let placed = format!(
                " {{{{{}{}}}}}",
                generate_selector(rng, earlier),
                if rng.u8(0..8) == 0 { " | default: 0" } else { "" }
            );
            step["prompt"] = (step["prompt"].as_str().unwrap().to_owned() + &placed).into();
        }
        _ => {}
    }
}

fn compile_without_diagnostics(phases: &[Value], schedule: &str, args: Option<Value>) -> Option<Plan> {
    let document = json!({
        "apiVersion": "codex.openai.com/v1alpha1", "kind": "Workflow", "metadata": { "name": "g", "description": "g" },
        "argsSchema": build_schema(), "runtime": { "schedule": schedule }, "phases": phases, "result": "outputs",
    });
    let entry = Path::new("/generated.json");
    let files = MemoryFiles::default().with_file(entry, document.to_string());
    let planner = Options { args, profile: Some(Profile::Large), ..Options::default() };
    let compilation =
        dw_driver::compile(&files, entry, CompileOptions { planner, ..CompileOptions::default() }).unwrap();
    compilation.plan.filter(|_| compilation.diagnostics.is_empty())
}

struct RandomBackend(RefCell<Rng>);

#[async_trait(?Send)]
impl AgentBackend for RandomBackend {
    fn capabilities(&self) -> dw_agent::BackendCapabilities {
        dw_agent::BackendCapabilities { name: "the test model", component_calls: dw_agent::Support::Available }
    }

    async fn check_ready(&self) -> Result<(), Failure> {
        Ok(())
    }

    async fn run_turn(&self, turn: &Turn, _: &dyn TurnObserver, _: &CancellationToken) -> Result<String, Failure> {
        let rng = &mut *self.0.borrow_mut();
        match rng.u8(0..12) {
            0 => Err(Failure::new(FailureKind::InvalidAnswer, INJECTED_FAILURE)),
            _ if turn.call_id.ends_with(".verify") => Ok(json!({ "accepted": true }).to_string()),
            _ => Ok(generate_instance(rng).to_string()),
        }
    }

    async fn release_thread(&self, _: &str) {}

    async fn shutdown(&self) {}
}

#[async_trait(?Send)]
impl CommandRunner for RandomBackend {
    async fn run_command(&self, _: &CommandRequest, _: &CancellationToken) -> Result<CommandOutput, Failure> {
        Ok(CommandOutput { exit_code: self.0.borrow_mut().i32(0..2), ..CommandOutput::default() })
    }
}

#[tokio::test]
async fn a_workflow_without_diagnostics_resolves_every_selector_and_stays_within_its_call_bounds() {
    let (mut completed, mut placeholders) = (0, 0);
    for seed in 0..WORKFLOW_COUNT {
        let rng = &mut Rng::with_seed(seed);
        let (schedule, mut phases) = (choose_word(rng, "sequential dataflow"), Vec::new());
        for attempt in 0..150 {
            let mut candidate = phases.clone();
            if phases.len() * 35 <= attempt {
                candidate.push(generate_phase(rng, phases.len()))
            } else {
                mutate_last_phase(rng, &mut candidate)
            }
            phases = if compile_without_diagnostics(&candidate, schedule, None).is_some() { candidate } else { phases };
        }
        let (bounds, phases_json) =
            (compile_without_diagnostics(&phases, schedule, None).unwrap().calls(), json!(phases).to_string());
        placeholders += phases_json.matches(" {{").count();
        for round in 0..6 {
            let plan = compile_without_diagnostics(&phases, schedule, Some(generate_instance(rng)))
                .unwrap_or_else(|| panic!("seed {seed}: {phases_json}"));
            let backend: Rc<dyn Backend> =
                if round == 0 { Rc::new(DryRunBackend) } else { Rc::new(RandomBackend(rng.fork().into())) };
            let services = Services {
                scripts: None,
                tools: Rc::new(dw_executor::NoTools),
                backend,
                observer: Rc::new(Unattended),
                cancel: CancellationToken::new(),
                durable_threads: false,
            };
            // A dry run substitutes missing values, so it is used only for writers, which need a repository.
            let kind = if phases_json.contains("mutating") { TransportKind::Dry } else { TransportKind::Turn };
            let mut journal = Journal::in_memory(Settings::for_plan(&plan, std::env::temp_dir(), kind));
            let outcome = dw_executor::execute_plan(&plan, &mut journal, &services).await;
            let state = journal.into_state();
            // `onError: continue` turns a failure into a value, so the outputs are searched as well.
            let outcome_text = format!("{outcome:?} {:?}", state.outputs);
            assert!(
                !outcome_text.contains("has no value") && !outcome_text.contains("` needs "),
                "seed {seed}: {outcome_text}\n{phases_json}"
            );
            let used = u64::from(state.agent_calls_used);
            for bounds in [bounds, plan.calls()] {
                assert!(
                    bounds.max >= Some(used) && (outcome.is_err() || bounds.min <= used),
                    "seed {seed}: {used} of {bounds}\n{phases_json}"
                );
            }
            let is_expected = |message: &str| {
                [INJECTED_FAILURE, "maxIterations", "same key"].iter().any(|cause| message.contains(cause))
            };
            assert!(
                outcome.as_ref().err().is_none_or(|failure| is_expected(&failure.message)),
                "seed {seed}: {outcome_text}"
            );
            completed += u64::from(outcome.is_ok());
        }
    }
    assert!(
        completed > 3 * WORKFLOW_COUNT && placeholders as u64 > 3 * WORKFLOW_COUNT,
        "{completed} runs, {placeholders} placeholders"
    );
}
