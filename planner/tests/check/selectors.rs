//! Diagnostics for selectors, conditions, phase order and unused outputs.

use serde_json::json;

use crate::{WRITES, assert_diagnostic, assert_diagnostic_with, create_options, format_agent, format_phases};

/// The phase `first`, followed by a phase whose prompt is `placeholder`.
fn format_reader_workflow(first: &str, placeholder: &str) -> String {
    format_phases(&[first, &format_agent("z", &format!("{{{{{placeholder}}}}}"))])
}

fn format_with_output_schema(schema: &str) -> String {
    format!("{{id: a, type: agent, agent: {{id: x, prompt: p, outputSchema: {schema}}}}}")
}

#[test]
fn fields_and_indices() {
    for (placeholder, expected) in [
        ("outputs", ""),
        ("outputs.a.maybe", ""),
        ("outputs.a.txet", "error no-such-field: did you mean `text`?"),
        ("outputs.a.x.text", "error no-such-field: did you mean `outputs.a.text`?"),
        ("outputs.a.text.size", "error no-such-field: is a string"),
        ("outputs.a.list.length", "error no-such-field: is an array"),
        ("outputs.a.list.0.id", "warning maybe-absent: position 0"),
        ("outputs.a.list.0.id | default: 1", ""),
        ("outputs.a.list.0.name", "error no-such-field: no field `name`"),
        ("outputs.a.list.3", "error no-such-field: position 3"),
        ("outputs.a.txet | default: 1", "warning no-such-field: the default is always used"),
        ("outputs.x.text", "error unknown-phase: inside the phase `a`"),
        ("a.text", "error unknown-root: did you mean `outputs.a.text`?"),
        ("output.a", "error unknown-root: did you mean `outputs.a`?"),
        ("input", "error out-of-scope"),
        ("iteration", "error out-of-scope"),
        ("outputs.z", "error phase-order"),
    ] {
        assert_diagnostic(&format_reader_workflow(&format_agent("a", "p"), placeholder), expected);
    }
}

#[test]
fn references_alternatives_and_recursion() {
    let recursive = "{type: object, additionalProperties: false, required: [name, next], \
                properties: {name: {type: string}, next: {anyOf: [{$ref: '#'}, {type: 'null'}]}}}";
    let either = "«v: {anyOf: [«a: {type: string}, both: {type: string}», «b: {type: string}, both: {type: string}»]}»";
    let defined = "{$ref: '#/definitions/a~1b%20c', definitions: {'a/b c': «v: {type: string}»}}";
    for (schema, placeholder, expected) in [
        (recursive, "outputs.a.next", ""),
        (recursive, "outputs.a.next.next.name", "warning maybe-absent: `outputs.a.next` may be null"),
        (recursive, "outputs.a.next.next.nmae", "error no-such-field: did you mean `name`?"),
        (either, "outputs.a.v.both", ""),
        (either, "outputs.a.v.a", "warning maybe-absent"),
        (either, "outputs.a.v.c", "error no-such-field"),
        (defined, "outputs.a.v", ""),
        (defined, "outputs.a.w", "error no-such-field"),
        (
            "{type: object, additionalProperties: false, properties: {v: {type: string}}}",
            "outputs.a.v",
            "warning maybe-absent",
        ),
        ("«0: {type: string}»", "outputs.a.0", ""),
        ("«v: {type: array, minItems: 2, items: {type: string}}»", "outputs.a.v.1", ""),
    ] {
        assert_diagnostic(&format_reader_workflow(&format_with_output_schema(schema), placeholder), expected);
    }
}

#[test]
fn arguments_under_any_schema() {
    for (schema, placeholder, expected) in [
        ("{type: object}", "args.any.thing.0", ""),
        ("{description: anything}", "args.0", ""),
        ("{type: string}", "args", ""),
        ("{type: array, minItems: 1, items: [«a: {}»]}", "args.0.a.b", ""),
        ("{type: array, items: [{}], additionalItems: false}", "args.1", "error no-such-field"),
        ("{type: object, required: [a]}", "args.a.b", ""),
        ("{type: object, properties: {a: {default: 1}}}", "args.a", ""),
        ("{type: object, properties: {a: {$ref: '#/$defs/a'}}, $defs: {a: {default: 1}}}", "args.a", ""),
        ("{type: object, properties: {path: {}}}", "args.paht", "warning maybe-absent: did you mean `path`?"),
        ("{type: object, additionalProperties: false, patternProperties: {'^x': {}}}", "args.xy", ""),
        ("{type: object, additionalProperties: {type: string}}", "args.a.b", "error no-such-field"),
        ("{allOf: [{required: [a], properties: {a: {type: string}}}, {required: [b]}]}", "args.b", ""),
        ("{allOf: [{required: [a]}, {properties: {a: {type: string}}}]}", "args.a.b", "error no-such-field"),
        ("{const: {a: [1]}}", "args.a.0", ""),
        ("{$ref: '#'}", "args.a", ""),
    ] {
        assert_diagnostic(
            &format!(
                "argsSchema: {schema}\n{}",
                format_phases(&[&format_agent("a", &format!("{{{{{placeholder}}}}}"))])
            ),
            expected,
        );
    }
}

#[test]
fn given_arguments_narrow_types() {
    let schema =
        "argsSchema: {type: object, properties: {deep: {type: boolean, default: false}, depth: {type: integer}}}\n";
    let plain = format!("{schema}{}", format_phases(&[&format_agent("a", "{{args.depth}}")]));
    assert_diagnostic(&plain, "warning maybe-absent");
    assert_diagnostic_with(&create_options(json!({ "depth": 2 })), &plain, "");
    assert_diagnostic_with(&create_options(json!({})), &plain, "error no-such-field: pass `--arg depth=VALUE`");
    assert_diagnostic_with(&create_options(json!({ "depth": "two" })), &plain, "error bad-arguments: args.depth");

    let gated = plain.replace("id: a,", "id: a, when: args.deep,");
    assert_diagnostic_with(&create_options(json!({})), &gated, "");
    assert_diagnostic_with(&create_options(json!({ "deep": true })), &gated, "error no-such-field");

    let reader = format_phases(&[
        &format_agent("a", "p").replace("id: a,", "id: a, when: args.deep,"),
        &format_agent("b", "{{outputs.a.text}}"),
    ]);
    assert_diagnostic_with(
        &create_options(json!({})),
        &format!("{schema}{reader}"),
        "error no-such-field: because its phase is skipped",
    );
    assert_diagnostic_with(&create_options(json!({ "deep": true })), &format!("{schema}{reader}"), "");
    assert_diagnostic_with(
        &create_options(json!({ "depth": 1, "depe": true })),
        &plain,
        "warning bad-arguments: did you mean `deep`?",
    );

    let writer = format!(
        "{schema}{}",
        format_phases(&["{id: a, type: agent, when: args.deep, agent: {id: x, prompt: p, OUT, WRITES}}"])
    );
    let unauthorised = |args| dw_planner::Options { allow_mutation: Some(false), ..create_options(args) };
    assert_diagnostic_with(&unauthorised(json!({})), &writer, "");
    assert_diagnostic_with(&unauthorised(json!({ "deep": true })), &writer, "error mutation-not-allowed");

    let closed =
        format!("argsSchema: «path: {{type: string}}»\n{}", format_phases(&[&format_agent("a", "{{args.path}}")]));
    assert_diagnostic_with(
        &create_options(json!({ "paht": "src" })),
        &closed,
        "error bad-arguments: did you mean `path`?",
    );
}

#[test]
fn a_skipped_phase_is_null_unless_its_condition_is_known() {
    let workflow = |reader: &str, placeholder: &str| {
        let gated = format_agent("b", "p").replace("id: b,", "id: b, when: {select: outputs.a.level, equals: high},");
        format_phases(&[
            &format_agent("a", "p"),
            &gated,
            &format_agent("c", placeholder).replace("id: c,", &format!("id: c, {reader}")),
        ])
    };
    assert_diagnostic(&workflow("", "{{outputs.b}}"), "");
    assert_diagnostic(&workflow("", "{{outputs.b.text}}"), "warning maybe-absent: skipped");
    assert_diagnostic(&workflow("", "{{outputs.b.text | default: 0}}"), "");
    assert_diagnostic(&workflow("when: {select: outputs.a.level, equals: high},", "{{outputs.b.text}}"), "");
    assert_diagnostic(
        &workflow("when: {select: outputs.a.level, equals: low},", "{{outputs.b.text}}"),
        "warning maybe-absent",
    );
    assert_diagnostic(&workflow("when: {select: outputs.b, notEquals: null},", "{{outputs.b.text}}"), "");
    assert_diagnostic(&workflow("when: outputs.b.flag,", "{{outputs.b.text}}"), "warning maybe-absent");
}

#[test]
fn conditions() {
    for (when, expected) in [
        ("outputs.a.flag", ""),
        ("outputs.a.text", "error wrong-type: boolean"),
        ("outputs.a.maybe", "error wrong-type"),
        ("outputs.a", "error wrong-type: did you mean `outputs.a.flag`?"),
        ("outputs.b.flag", "error phase-order"),
        ("{select: outputs.a.level, equals: hihg}", "warning constant-condition: never"),
        ("{select: outputs.a.flag, notEquals: 'true'}", "warning constant-condition: always"),
        ("{select: outputs.a.list, notEquals: []}", ""),
        ("{select: outputs.a.maybe, equals: null}", ""),
    ] {
        assert_diagnostic(
            &format_phases(&[
                &format_agent("a", "p"),
                &format_agent("b", "p").replace("id: b,", &format!("id: b, when: {when},")),
            ]),
            expected,
        );
    }
}

#[test]
fn a_placeholder_in_a_glob_needs_a_path() {
    let format_writer = |placeholder: &str| {
        let writer = crate::WRITES.replace("src", &format!("{{{{{placeholder}}}}}"));
        let second = format!("{{id: b, type: agent, agent: {{id: x, prompt: p, OUT, {writer}}}}}");
        format_phases(&[&format_agent("a", "p"), &second])
    };
    assert_diagnostic(&format_writer("outputs.a.text"), "");
    assert_diagnostic(&format_writer("outputs.a.maybe | default: \"src\""), "");
    assert_diagnostic(&format_writer("outputs.a.maybe"), "warning wrong-type: may be null");
    assert_diagnostic(&format_writer("outputs.a.list"), "error wrong-type: is an array");
    assert_diagnostic(&format_writer("outputs.a"), "error wrong-type: did you mean `outputs.a.text`");
}

#[test]
fn commands_and_approvals() {
    let command = "{id: a, type: command, command: {id: x, run: [make], allowFailure: true}}";
    assert_diagnostic(&format_reader_workflow(command, "outputs.a.exitCode"), "");
    assert_diagnostic(&format_reader_workflow(command, "outputs.a.output"), "error no-such-field: `stdout`");
    assert_diagnostic(&format_reader_workflow("{id: a, type: approval, message: go}", "outputs.a.approved"), "");
    assert_diagnostic(&format_phases(&["{id: a, type: approval, message: '{{item}}'}"]), "error out-of-scope");
    assert_diagnostic(
        &format_phases(&["{id: a, type: command, command: {id: x, run: [make, '{{args.x}}']}}"]),
        "error no-such-field",
    );
    let on_failure = format_agent("b", "p").replace("id: b,", "id: b, when: {select: outputs.a.ok, equals: false},");
    assert_diagnostic(&format_phases(&[command, &on_failure]), "");
    assert_diagnostic(
        &format_phases(&[&command.replace("true", "false"), &on_failure]),
        "warning constant-condition: allowFailure",
    );
}

#[test]
fn partial_results() {
    let branches = "{id: a, type: parallel, onError: continue, agents: [{id: x, prompt: p, OUT}]}";
    assert_diagnostic(&format_reader_workflow(branches, "outputs.a.x.error"), "");
    assert_diagnostic(
        &format_reader_workflow(branches, "outputs.a.x.text"),
        "error no-such-field: did you mean `outputs.a.x.value.text`?",
    );
    assert_diagnostic(&format_reader_workflow(branches, "outputs.a.x.value.text"), "warning maybe-absent: failed");
    let items = "{id: a, type: pipeline, onError: continue, items: [1, 2], stages: [{id: x, prompt: p, OUT}]}";
    let next = |when: &str| {
        format!(
            "{{id: b, type: pipeline, items: {{select: outputs.a}}, stages: [{{id: x, {when} prompt: '{{{{item.value.text}}}}', OUT}}]}}"
        )
    };
    assert_diagnostic(&format_phases(&[items, &next("")]), "warning maybe-absent");
    assert_diagnostic(&format_phases(&[items, &next("when: item.ok,")]), "");
}

#[test]
fn pipelines() {
    let pipeline = |head: &str, first: &str, second: &str| {
        let stages = format!("[{{id: x, {first}, OUT}}, {{id: y, prompt: '{second}', OUT}}]");
        format_phases(&[
            &format_agent("a", "p"),
            &format!("{{id: b, type: pipeline, after: [a], {head}, stages: {stages}}}"),
        ])
    };
    let (selected_items, mixed) =
        ("items: {select: outputs.a.list}", "items: [{id: 1, deep: true, depth: 2}, {id: 2, deep: false}]");
    for (head, first, second, expected) in [
        (selected_items, "prompt: '{{input.id}} {{index}}'", "{{input.text}} {{item.id}}", ""),
        (selected_items, "prompt: p", "{{input.id}}", "error no-such-field"),
        (selected_items, "prompt: '{{id}}'", "p", "error unknown-root: did you mean `item.id`?"),
        (selected_items, "prompt: p", "{{outputs.b.x}}", "error phase-order: `input`"),
        (selected_items, "when: outputs.a.flag, prompt: p", "{{input.text}}", "warning maybe-absent"),
        (mixed, "prompt: '{{item.depth}}'", "p", "error no-such-field"),
        (mixed, "when: item.deep, prompt: '{{item.depth}}'", "p", ""),
        (&format!("onError: continue, {mixed}"), "prompt: '{{item.depth}}'", "p", "warning no-such-field"),
        (&format!("key: id, {selected_items}"), "prompt: p", "p", ""),
        (&format!("key: item.id, {selected_items}"), "prompt: p", "p", "error no-such-field: did you mean `id`?"),
        ("key: item.k, items: [{k: a}]", "prompt: p", "p", "error no-such-field: did you mean `k`?"),
        (&format!("key: deep, {mixed}"), "prompt: p", "p", "error bad-item-key: a boolean"),
        (&format!("key: depth, {mixed}"), "prompt: p", "p", "error no-such-field"),
        ("key: k, items: [{k: a b}, {k: a/b}]", "prompt: p", "p", "error bad-item-key: `a-b`"),
        ("key: k, items: [{k: 日本}]", "prompt: p", "p", "error bad-item-key"),
        ("items: [a, b, a]", "prompt: p", "p", "error bad-item-key"),
        ("items: []", "prompt: '{{item.any}}'", "p", ""),
        (
            "items: {select: outputs.a}",
            "prompt: '{{item.any}}'",
            "p",
            "error wrong-type: did you mean `outputs.a.list`?",
        ),
        ("items: {select: outputs.a.lsit}", "prompt: '{{item.any}}'", "p", "error no-such-field"),
        ("key: k, items: [{k: a}, {k: a.verify}]", "prompt: p, OWNS_ITS_KEY", "p", "error repeated-id: x.a.verify"),
    ] {
        let writer = crate::WRITES.replace("src", "{{item.k}}");
        let workflow = pipeline(head, first, second).replace("OWNS_ITS_KEY", &writer);
        assert_diagnostic(&workflow, expected);
    }
}

#[test]
fn loops() {
    for (rounds, until, agent, expected) in [
        (3, "flag", "prompt: '{{input}} {{iteration}}'", ""),
        (3, "flag", "prompt: '{{input.text}}'", "error no-such-field: round 0"),
        (3, "flag", "prompt: '{{input.text | default: \"\"}}'", ""),
        (3, "flag", "input: {text: first}, prompt: '{{input.text}}'", ""),
        (3, "flag", "input: {seed: 1}, prompt: '{{input.seed}}'", "warning maybe-absent"),
        (1, "flag", "input: {seed: 1}, prompt: '{{input.seed}}'", ""),
        (3, "flag", "prompt: '{{index}}'", "error out-of-scope: `iteration`"),
        (3, "level", "prompt: p", "error wrong-type"),
        (3, "outputs.a.flag", "prompt: p", "error no-such-field: did you mean `flag`?"),
    ] {
        let phase =
            format!("{{id: a, type: loop, maxIterations: {rounds}, until: {until}, agent: {{id: x, {agent}, OUT}}}}");
        assert_diagnostic(&format_phases(&[&phase]), expected);
    }
}

#[test]
fn a_loop_needs_a_value_that_can_be_true() {
    for (done, expected) in
        [("{type: [boolean, 'null']}", ""), ("{type: [boolean, string], enum: [false, x]}", "error wrong-type")]
    {
        let agent = format!("{{id: x, prompt: p, outputSchema: «done: {done}»}}");
        assert_diagnostic(
            &format_phases(&[&format!("{{id: a, type: loop, maxIterations: 2, until: done, agent: {agent}}}")]),
            expected,
        );
    }
}

#[test]
fn order_and_cycles() {
    let after =
        |id: &str, names: &str| format_agent(id, "p").replace("type: agent", &format!("after: [{names}], type: agent"));
    let dataflow =
        |pipeline: &[&str]| format!("runtime: {{schedule: dataflow}}\n{}result: outputs", format_phases(pipeline));
    assert_diagnostic(&dataflow(&[&after("a", "b"), &format_agent("b", "p")]), "");
    assert_diagnostic(
        &dataflow(&[&after("a", "c"), &after("b", "a"), &after("c", "b")]),
        "error phase-cycle: `a`, `b` and `c`",
    );
    assert_diagnostic(&dataflow(&[&after("a", "b"), &format_agent("b", "{{outputs.a}}")]), "error phase-cycle");
    assert_diagnostic(&dataflow(&[&after("a", "b"), "{id: b, type: approval, message: go}"]), "error phase-cycle");
    assert_diagnostic(&dataflow(&[&after("a", "a")]), "error phase-cycle");
    assert_diagnostic(&dataflow(&[&format_agent("a", "{{outputs.b}}"), &format_agent("b", "p")]), "error phase-order");
    assert_diagnostic(&format_phases(&[&after("a", "b"), &format_agent("b", "p")]), "error phase-order");
    assert_diagnostic(
        &format_phases(&[&format_agent("scan", "p"), &after("b", "scna")]),
        "error unknown-phase: did you mean `scan`?",
    );
    assert_diagnostic(
        &format_phases(&[&format_agent("a.b", "p"), &format_agent("c", "{{outputs.a.b.text}}")]),
        "error unknown-phase: has a dot",
    );
}

#[test]
fn unused_outputs() {
    let pair = "{id: a, type: parallel, agents: [{id: x, prompt: p, OUT}, {id: y, prompt: p, OUT}]}";
    assert_diagnostic(
        &format_phases(&[&format_agent("a", "p"), &format_agent("b", "p")]),
        "warning unread-output: phase `a`",
    );
    assert_diagnostic(
        &format!("{}result: outputs.a", format_phases(&[&format_agent("a", "p"), &format_agent("b", "p")])),
        "warning unread-output: phase `b`",
    );
    assert_diagnostic(&format_reader_workflow(pair, "outputs.a.x"), "warning unread-output: agent `y`");
    assert_diagnostic(&format_reader_workflow(pair, "outputs.a"), "");
    assert_diagnostic(
        &format_phases(&["{id: a, type: agent, agent: {id: x, prompt: p, OUT, WRITES}}", &format_agent("b", "p")]),
        "",
    );
    let then_write =
        format_phases(&[&format_agent("a", "p"), "{id: b, type: agent, agent: {id: x, prompt: p, OUT, WRITES}}"]);
    assert_diagnostic(&then_write, "warning unread-output: phase `a`");
    assert_diagnostic(&format!("runtime: {{setup: [[echo, '{{{{outputs.a}}}}']]}}\n{then_write}"), "");
    assert_diagnostic(
        &format_phases(&[&format_agent("a", "p"), &format_agent("b", "${outputs.a}")]),
        "warning foreign-placeholder",
    );
}

#[test]
fn prompt_over_the_length_limit_is_an_error() {
    let workflow = format!(
        "argsSchema: {{type: object}}\n{}",
        format_phases(&[&format_agent("a", "{{args.a | text}}{{args.a | text}}")])
    );
    assert_diagnostic_with(&create_options(json!({ "a": "é".repeat(500_000) })), &workflow, "");
    assert_diagnostic_with(
        &create_options(json!({ "a": "é".repeat(524_289) })),
        &workflow,
        "error prompt-too-long: 1048578",
    );
}

#[test]
fn glob_that_renders_to_a_bare_directory_is_a_warning() {
    let format_writer = |glob: &str| WRITES.replace("src/**", glob);
    let single = |glob| {
        let phase = format!("{{id: a, type: agent, agent: {{id: x, prompt: p, OUT, {}}}}}", format_writer(glob));
        format!("argsSchema: {{type: object}}\n{}", format_phases(&[&phase]))
    };
    for (directory, glob, expected) in [
        ("packages/api/", "{{args.dir}}", "warning misleading-glob: write `{{args.dir}}/**`"),
        ("src", "{{args.dir}}", "warning misleading-glob: `src` matches nothing"),
        ("app", "{{args.dir}}/src", "warning misleading-glob: write `{{args.dir}}/src/**`"),
        ("src", "{{args.dir}}/**", ""),
        ("app/[id]/page.tsx", "{{args.dir}}", ""),
    ] {
        assert_diagnostic_with(&create_options(json!({ "dir": directory })), &single(glob), expected);
    }
    let stage = format!("{{id: x, prompt: p, OUT, {}}}", format_writer("{{item}}"));
    let pipeline = format!("{{id: a, type: pipeline, items: [README.md, docs], stages: [{stage}]}}");
    assert_diagnostic(&format_phases(&[&pipeline]), "warning misleading-glob: for item");
}
