//! Measures the common prefix of the requests of a fan-out, which is the most that a prompt cache could reuse.

use std::collections::HashSet;
use std::path::Path;

use dw_test_support::Request;

use crate::fixture::Fixture;
use crate::workflows::{build_agent, build_pipeline, build_workflow};

pub fn run(binaries: &Path) -> bool {
    let shared = "Guidance that every call is given. ".repeat(300);
    let orders =
        [("first", format!("{shared} Task {{{{item.n}}}}.")), ("last", format!("Task {{{{item.n}}}}. {shared}"))];
    println!(
        "| Transport | Shared text | At once | Request bytes | Common prefix | Cache keys |\n|---|---|--:|--:|--:|--:|"
    );
    for transport in ["turn", "exec"] {
        for ((order, prompt), concurrency) in orders.iter().flat_map(|order| [(order, 8), (order, 1)]) {
            let fixture = Fixture::new(binaries, None);
            fixture
                .create_project(&build_workflow(concurrency, vec![build_pipeline(8, &[build_agent("ask", prompt)])]));
            fixture.warm_up_codex();
            fixture.run_tool(&format!("run workflow.json --transport {transport}"));

            let requests = fixture.environment.model.take_requests();
            let inputs: Vec<_> = requests.iter().map(serialize_model_input).collect();
            let measure_common_prefix =
                |input: &String| input.bytes().zip(inputs[0].bytes()).take_while(|(a, b)| a == b).count();
            let (bytes, prefix) = (inputs[0].len(), inputs.iter().map(measure_common_prefix).min().unwrap());
            let keys: HashSet<_> = requests.iter().map(|request| &request.body["prompt_cache_key"]).collect();
            println!("| {transport} | {order} | {concurrency} | {bytes} | {prefix} | {} |", keys.len());
        }
    }
    true
}

/// The tools and messages in order, without the ids that Codex assigns.
fn serialize_model_input(request: &Request) -> String {
    let items = request.body["input"].as_array().unwrap().iter();
    let parts = items.flat_map(|item| [&item["role"], &item["tools"], &item["content"]]);
    [&request.body["instructions"], &request.body["tools"]].into_iter().chain(parts).map(ToString::to_string).collect()
}
