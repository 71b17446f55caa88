//! Compares the planned call bounds of generated coordinators with the number of calls that they make.

use dw_planner::Options;
use dw_quickjs::Limits;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::{execute_bundle, lower_files};

/// In each template, `@` is a nested statement and `#` is a unique number. Ids come from a counter, so they are unique.
const TEMPLATES: &[&str] = &[
    "@ @",
    "if (args.flag) { @ } else { @ }",
    "if (args.flag) return; @",
    "if (args.items.length > 9) throw 1; @",
    "if (args.flag) { if (args.items.length) return; @ } else { await ask(); } @",
    "switch (typeof context) { case 'none': return; case 'object': { @ } default: { @ } }",
    "const pending# = (async () => { @ })(); if (pending#) { await pending#; @ }",
    "if (!args.flag) { @ return; } @",
    "for (const item of args.items) { @ }",
    "for (const item of [1, 2]) { if (args.flag) continue; @ }",
    "for (const item of [1, 2, 3]) { @ if (args.flag) break; }",
    "for (let i = 0; i < 2; i++) { @ }",
    "for (let i = 1; i <= args.items.length; i++) { @ }",
    "let back# = 1; for (let i = 0; i < 2; i++) { if (back#-- > 0) i--; @ }",
    "const grows# = [1]; for (const item of grows#) { if (grows#.length < 3) grows#.push(1); @ }",
    "let left# = 2; while (left#-- > 0) { @ }",
    "switch (args.items.length) { case 2: { @ } case 1: { @ break; } default: return; }",
    "try { if (args.flag) throw 1; @ } catch { @ } finally { await ask(); }",
    "out#: for (const a of [1, 2]) { for (const b of args.items) { if (args.flag) continue out#; } @ }",
    "await context.phase(id(), async () => { @ });",
    "await context.parallel(id(), { one: async () => { @ }, two: () => args.flag && ask() });",
    "await context.pipeline(id(), args.items.filter((item) => item > 1), async () => { @ });",
    "await context.pipeline(id(), [...args.items, 0].slice(0, 3), async () => { @ });",
    "await context.pipeline(id(), args.flag ? args.items : [1], async () => { @ });",
    "await context.loop(id(), async () => { @ }, { maxIterations: 2, until: (_, round) => args.flag || round });",
    "await Promise.all(args.items.map(async () => { @ }));",
    "const twice# = async (work) => { await work(); await work(); }; await twice#(async () => { @ });",
    "const down# = async (n) => { if (n === 0) { @ } else await down#(n - 1); }; await down#(4);",
    "const table# = { none() {} }; table#[args.flag ? 'none' : 'other'] = async () => { @ }; await table#.none();",
    "const map# = new Map([[1, () => later#()]]); const later# = async () => { @ }; await map#.get(1)();",
    "const box# = { count: 1 }; Object.assign(box#, { count: 2 }); for (let i = 0; i < box#.count; i++) { @ }",
    "await new (class { async go() { @ } })().go();",
    "if (args.flag && args.items.length < 4) args.items.push(0); @",
    "for (let i = args.items.length; i < 5; i++) { @ }",
    "for (let i = 0; i < 3 && args.flag; i++) { @ }",
    "for (let i = 0; i < (await ask(), 2); i++) { @ }",
    "do { @ } while (!(await ask()));",
    "switch (args.items.length) { case 0: case 1: { @ break; } case 2: await ask(); default: { @ } }",
    "done#: { if (args.flag) break done#; @ } @",
    "try { if (args.flag) return; @ } finally { @ }",
    "const check# = () => { if (args.flag) throw 1; }; await (async () => { check#(); @ })().catch(() => 0);",
    "await Promise.all([...Array(2).keys()].map(async () => { @ }));",
    "await Promise.all(new Array(2).map(async () => { @ }));",
    "await Promise.all(Array(2).fill(0).map(async () => { @ }));",
    "args.absent?.[await ask()]; @",
    "const seen# = [1]; JSON.stringify([seen#], (key, it) => (key === '0' && it.push?.(1), it)); for (const it of seen#) { @ }",
    "await context.pipeline(id(), [1], async () => { if (args.flag) throw 1; @ }, { onError: args.mode ?? 'continue' });",
    "await ask().then(async () => { @ }).catch(ask);",
];

fn generate_statement() -> impl Strategy<Value = String> {
    Just("await ask();".to_owned()).prop_recursive(3, 8, 2, |inner| {
        (prop::sample::select(TEMPLATES), inner.clone(), inner, any::<u32>()).prop_map(
            |(template, first, second, suffix)| {
                format!(
                    "{{ {} }}",
                    template.replace('#', &suffix.to_string()).replacen('@', &first, 1).replacen('@', &second, 1)
                )
            },
        )
    })
}

/// Asserts that a run with `flag` and `item_count` items makes a number of calls within the planned bounds.
fn assert_calls_within_bounds(body: &str, flag: bool, item_count: usize) {
    let source = format!(
        r#"
        export const meta = {{ name: "random", description: "Random.", argsSchema: {{
            type: "object", required: ["items"], properties: {{ items: {{ type: "array", maxItems: 4 }} }},
        }} }};
        export async function run(context, args) {{
            let ids = 0;
            const id = () => `id-${{ids++}}`;
            const ask = () => context.agent(id(), "Go.", {{ outputSchema: {{ type: "object" }} }});
            await (async () => {{ {body} }})();
            return null;
        }}"#
    );
    let args = json!({ "flag": flag, "items": (1..=item_count).collect::<Vec<_>>() });
    let mut lowered = lower_files(&[("main.ts", &source)]);
    let options = Options { args: Some(args.clone()), profile: Some(dw_ir::Profile::Fleet), ..Options::default() };
    let plan = dw_planner::check(lowered.workflow.unwrap(), &options, &mut lowered.diagnostics);
    assert!(plan.is_some(), "{body}: {:?}", lowered.diagnostics);
    let planned = plan.unwrap().summarize().calls;

    let (result, host) = execute_bundle(&lowered.bundle, args, Limits::default());
    assert_eq!(result, Ok(json!(null)));
    let call_count = host.list_calls().len() as u64;
    assert!(
        planned.min <= call_count && planned.max.is_none_or(|maximum| call_count <= maximum),
        "{call_count} calls, {planned:?}: {body}"
    );
}

#[test]
fn each_construct_stays_within_its_planned_bounds() {
    for template in TEMPLATES {
        for (flag, item_count) in [(false, 0), (true, 2)] {
            assert_calls_within_bounds(&template.replace('#', "").replace('@', "await ask();"), flag, item_count);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 120, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_run_stays_within_the_planned_bounds(body in generate_statement(), flag: bool, item_count in 0..=2_usize) {
        assert_calls_within_bounds(&body, flag, item_count);
    }
}
