//! The target's rules, each broken by one change to the example.

use dw_test_support::{Value, json};

use crate::composition::COMPOSED;
use crate::shop::Shop;

/// Sets what the JSON pointer names, adding it if need be.
fn set(document: &mut Value, pointer: &str, value: &Value) {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    match document.pointer_mut(parent).unwrap() {
        Value::Array(items) if key == "-" => items.push(value.clone()),
        Value::Array(items) => items[key.parse::<usize>().unwrap()] = value.clone(),
        object => object[key] = value.clone(),
    }
}

fn each_is_refused(shop: &Shop, file: &str, flags: &str, prefix: &str, cases: &[(&str, Value, &str)]) {
    let original = shop.read(file);
    shop.cli(&format!("manifest ir.json {flags}")).succeeds();
    shop.forbid_codex();
    for (pointer, value, fragment) in cases {
        shop.edit(file, |document| set(document, pointer, value));
        let outcome = shop.dispatch(flags).fails().assert_output_contains(fragment);
        assert!(outcome.stderr.starts_with(prefix), "{pointer}: {}", outcome.stderr);
        shop.write(file, &original);
    }
    shop.expect_no_codex();
}

#[test]
fn every_component_is_checked_for_types() {
    let shop = Shop::new();
    let cases = [
        ("/warble_ir_version", json!("1.0"), "warble_ir_version is \"1.0\""),
        ("/warble_ir_version", json!(0.9), "warble_ir_version"),
        ("/components", json!({}), "`components` must be a list"),
        ("/components/1/entrypoint", json!("yes"), "`entrypoint` must be"),
        ("/components/1/llm_calls/0/consumes", json!([1]), "an entry of `consumes` must be text"),
        ("/components/1/trigger", json!({}), "`trigger` needs `kind`"),
        ("/components/1/id", json!("window"), "two components have the id `window`"),
    ];
    each_is_refused(&shop, "ir.json", &shop.recommend("exec"), "error: ", &cases);
}

#[test]
fn shapes_steps_and_guardrails_hit_the_wall_on_every_transport() {
    let on_failure = |target| json!({"guard": "on_failure", "target": target});
    let step = |name, when: Value| json!({"name": name, "tier": "cheap", "prompt": "", "produces": name, "conditional": !when.is_null(), "when": when});
    let cases = [
        ("/slots", json!([{"name": "tone"}]), "slots"),
        ("/components/0/assets", json!([{"path": "map.png"}]), "assets"),
        ("/components/0/realization_kind", json!("gated-tool"), "host-executed"),
        ("/components/0/type", json!("mutating"), "`mutating`"),
        ("/components/0/trigger/kind", json!("scheduled"), "`scheduled`"),
        ("/components/0/effect/outcome/kind", json!("mutation"), "`mutation`"),
        (
            "/components/0/required_capabilities/-",
            json!("scheduler"),
            "`scheduler` of component `recommend` has no realization",
        ),
        ("/components/0/required_capabilities/-", json!("llm:cheap"), "twice"),
        ("/components/0/required_capabilities/-", json!("source_connect"), "`setup_execution`"),
        ("/components/0/required_capabilities/-", json!("sql_execution:read_only"), "`statement_timeout`"),
        ("/components/0/guardrails/0/locked", json!(false), "must be locked"),
        ("/components/0/guardrails/-", json!({"name": "drill_depth_limit", "locked": true}), "drill_depth_limit"),
        ("/components/0/guardrails/-", json!({"name": "row_limit", "locked": false, "threshold": 0}), "positive"),
        ("/components/0/llm_calls/0/produces", json!(null), "`produces`"),
        ("/components/0/llm_calls/0/tier", json!("per_step_tier"), "no model"),
        ("/components/0/llm_calls/0/consumes", json!(["book"]), "no earlier step produces"),
        ("/components/0/llm_calls/0/capabilities", json!(["llm:cheap"]), "narrows its capabilities"),
        ("/components/0/llm_calls/0/capabilities", json!(["context_build"]), "its component lacks"),
        ("/components/0/llm_calls/2/when", json!(null), "has no `when`"),
        ("/components/0/llm_calls/2/when/guard", json!("on_flag"), "`on_flag`"),
        ("/components/0/llm_calls/2/when/target", json!("choose_again"), "not an earlier step"),
        ("/components/0/llm_calls/-", step("late", json!(null)), "repairs must come last"),
        ("/components/0/llm_calls/-", step("twin", on_failure("choose")), "already has a repair"),
        ("/components/0/llm_calls/-", step("choose", on_failure("pick_shelf")), "the name of an earlier step"),
    ];
    let shop = Shop::new();
    for transport in ["exec", "turn", "orchestrate"] {
        each_is_refused(&shop, "ir.json", &shop.recommend(transport), "error: wall-hit: ", &cases);
    }
}

#[test]
fn each_transport_has_rules_of_its_own() {
    let shop = Shop::new();
    let (mode, capabilities) = ("/components/0/context_binding/binding_mode", "/components/0/required_capabilities");
    let exec = [
        ("/components/0/effect/render_blocks", json!([{"type": "card"}]), "render blocks"),
        (capabilities, json!(["llm:cheap", "llm:strong"]), "`llm:per_step_tier`"),
    ];
    let turn = [
        (mode, json!("runtime_selected"), "`pinned`"),
        ("/components/0/guardrails/0/scope", json!("."), "no scope"),
        (capabilities, json!(["llm:per_step_tier", "genbi_build"]), "has no realization on --transport turn"),
    ];
    let orchestrate = [
        (mode, json!("pinned"), "`runtime_selected`"),
        ("/components/0/llm_calls/0/tier", json!("medium"), "`medium`"),
        (capabilities, json!(["render_contract"]), "no render block"),
    ];
    for (transport, cases) in [("exec", &exec[..]), ("turn", &turn), ("orchestrate", &orchestrate)] {
        each_is_refused(&shop, "ir.json", &shop.recommend(transport), "error: wall-hit: ", cases);
    }
}

#[test]
fn a_composition_is_closed_and_read_only() {
    let call = |alias, component| json!([{"alias": alias, "component": component}]);
    let calls = "/components/2/llm_calls/0/component_calls";
    let cases = [
        (calls, call("again", "window"), "cycle: window -> window"),
        (calls, call("ask", "nobody"), "`nobody` was not found"),
        (calls, call("Ask-Me", "recommend"), "`Ask-Me`"),
        (calls, call("ask", "survey"), "`survey` has no binding"),
        ("/components/2/required_capabilities", json!(["render_contract"]), "without the capability"),
        ("/components/0/guardrails", json!([]), "`read_only_execution`"),
        ("/components/0/guardrails/0/scope", json!(1), "`scope`"),
        ("/components/0/required_capabilities/-", json!("data_write"), "read-only"),
        ("/components/0/required_capabilities/-", json!("artifact_write"), "only the entry"),
        ("/components/0/borrowed_actions", json!(["notify"]), "borrowed_actions"),
        ("/components/0/effect/render_blocks", json!([{"type": "card", "fields": {}}]), "`render_contract`"),
    ];
    each_is_refused(&Shop::new(), "ir.json", COMPOSED, "error: unsupported_callee: ", &cases);
}

#[test]
fn a_bindings_file_promises_nothing_that_is_not_enforced() {
    let shop = Shop::new();
    let cases = [
        ("/extra", json!(1), "`extra`"),
        ("/limits/maxCostUsd", json!(1), "`maxCostUsd`"),
        ("/limits/maxDepth", json!(9), "from 1 to 8"),
        ("/limits/maxSteps", json!(0), "from 1 to 40"),
        ("/components/recommend/transport", json!("exec"), "`orchestrate`"),
        ("/components/recommend/context", json!(" "), "blank"),
        ("/components/recommend/models/cheap", json!(""), "blank"),
        ("/components/recommend/mcp/command", json!("server"), "absolute"),
        ("/components/recommend/mcp/toolsByStep/arrange", json!([]), "unknown step `arrange`"),
        ("/components/recommend/mcp/toolsByStep/choose", json!([]), "granted none"),
    ];
    each_is_refused(&shop, "bindings.json", COMPOSED, "error: unsupported_callee: ", &cases);
    shop.dispatch(&format!("{COMPOSED} --timeout 120001")).fails().assert_output_contains("timeoutMs");
    shop.edit("bindings.json", |bindings| bindings["components"]["survey"] = json!("never read"));
    shop.cli(&format!("manifest ir.json {COMPOSED}")).succeeds();
}

#[test]
fn every_problem_is_reported_at_its_place() {
    let shop = Shop::new();
    let flags = format!("manifest ir.json {} --step-tool chose=find_books", shop.recommend("exec"));
    shop.edit_component("recommend", |component| {
        component["type"] = json!("mutating\ntoo");
        component["llm_calls"][1]["consumes"] = json!(["shelves"]);
    });
    let (errors, ir) = (shop.cli(&flags).fails().stderr, shop.read("ir.json"));
    let line_of = |text| ir.lines().position(|line| line.contains(text)).unwrap() + 1;
    let expected = [("did you mean `choose`", "\"id\""), ("consumes", "\"shelves\""), ("type", "\"mutating")];
    assert_eq!(errors.lines().count(), expected.len(), "{errors}");
    for (error, (fragment, source)) in errors.lines().zip(expected) {
        assert!(error.contains(fragment) && error.contains(&format!("(ir.json:{}:", line_of(source))), "{error}");
    }
}

#[test]
fn a_long_cycle_is_cut_short() {
    let shop = Shop::new();
    shop.edit("ir.json", |ir| {
        let components = ir["components"].as_array_mut().unwrap();
        let ids: Vec<_> = ["window".to_owned()].into_iter().chain((1..40).map(|number| format!("c{number}"))).collect();
        let link = |(id, next): (&String, &String)| {
            let mut component = components[2].clone();
            component["id"] = json!(id);
            component["llm_calls"][0]["component_calls"][0]["component"] = json!(next);
            component
        };
        *components = ids.iter().zip(ids.iter().cycle().skip(1)).map(link).collect();
    });
    shop.cli(&format!("manifest ir.json {COMPOSED}"))
        .fails()
        .assert_output_contains("window -> c1 -> ")
        .assert_output_contains("c9 -> … -> window (");
}

#[test]
fn a_fault_in_a_context_is_placed_in_the_users_file() {
    let shop = Shop::new();
    shop.write("context.json", "{\n  \"context_version\": 2,\n  \"parseable\": \"yes\"\n}");
    let flags = "--transport turn --component survey --server-command server --context context.json";
    shop.cli(&format!("manifest ir.json {flags}")).fails().assert_output_contains("expected a boolean at line 3");
}
