use crate::{META, format_diagnostic_codes, lower_source};

#[track_caller]
fn assert_diagnostic_codes(expected: &str, bodies: &[&str]) {
    for body in bodies {
        let source = format!(
            "{META} const outputSchema = {{ type: 'object' }};
            export async function run(context, args) {{
                const ask = (id, prompt = 'Go.', more) => context.agent(id, prompt, {{ outputSchema, ...more }});
                {body}
                return null;
            }}"
        );
        assert_eq!(format_diagnostic_codes(&lower_source(&source)), expected, "{body}");
    }
}

#[test]
fn an_id_that_certainly_repeats_is_an_error() {
    assert_diagnostic_codes(
        "Error repeated-script-id",
        &[
            "await ask('a'); await ask('a');",
            "if (!args.name) throw new Error('no name'); await ask('a'); await ask('a');",
            "await context.command('a', ['true']); await ask('a');",
            "await context.phase('p', () => 1); await context.phase(`${'p'}`, () => 2);",
            "for (const name of ['x', 'y']) await ask('a', name);",
            "for (let i = 0; i < 2; i++) await ask('a');",
            "await context.pipeline('p', ['x', 'y'], (name, i) => context.phase('each', () => ask(`a-${i}`)));",
        ],
    );
}

#[test]
fn an_id_that_may_repeat_is_a_warning() {
    assert_diagnostic_codes(
        "Warning repeated-script-id",
        &[
            "await context.pipeline('p', args.names, (name, i) => i === 0 && ask('first'));",
            "const id = 'a'; await ask(id); if (args.more) await ask(id);",
            "for (const name of args.names) await ask('a', name);",
            "await Promise.all(args.names.map((name) => ask('a', name)));",
            "await context.loop('l', () => ask('a'), { maxIterations: 3, until: (it) => it.done });",
            "await context.pipeline('p', args.names, (name, i) => context.phase('each', () => ask(`a-${i}`)));",
            "await context.pipeline('p', ['x', 'y'], () => ask('a'), { onError: 'continue' });",
            "const [one, other] = [ask('a'), ask('a')]; await Promise.allSettled([one, other]);",
            "while (true) { if ((await ask('a')).done) break; }",
            "await Promise.allSettled([ask('a'), ask('a')]);",
            "await ask('a'); try { await ask('a'); } catch {}",
            "await ask('a'); await ask('a').catch(() => 1);",
            "const go = () => { if (args.quick) return ask('a'); }; await go(); await go();",
            "for (const name of args.names) { if (name) { await ask('a'); continue; } }",
            "switch (args.kind) { case 1: await ask('a'); case 2: await ask('a'); }",
        ],
    );
}

#[test]
fn an_error_inside_try_is_a_warning_only_if_it_is_catchable() {
    assert_diagnostic_codes(
        "Warning bad-value",
        &["try { await context.pipeline('p', [], ask, { concurrency: 17 }); } catch {}"],
    );
    assert_diagnostic_codes("Error unknown-field", &["try { await ask('a', 'Go.', { cwd: '/' }); } catch {}"]);
}

#[test]
fn an_error_in_conditional_code_is_a_warning() {
    let invalid_call = "await ask('a', 'Go.', { cwd: '/' });";
    assert_diagnostic_codes(
        "Warning unknown-field",
        &[
            &format!("if (args.more) {invalid_call}"),
            &format!("if (args.quick) return 1; {invalid_call}"),
            &format!(
                "let round = 0; while (round++ < args.rounds && args.more) {{ {} }}",
                invalid_call.replace("'a'", "args.id")
            ),
            &format!(
                "const check = () => {{ if (args.quick) throw 1; }}; try {{ check(); {invalid_call} }} catch {{}}"
            ),
            "await ask('a', 'Go.', args.old ? { cwd: '/' } : {});",
        ],
    );
    assert_diagnostic_codes(
        "Error unknown-field",
        &[
            &format!("if (!args.name) throw new Error('no name'); {invalid_call}"),
            &format!("try {{ {invalid_call} if (args.strict) throw 1; }} catch {{}}"),
            &format!("try {{ if (args.quick) return 1; }} finally {{ {invalid_call} }}"),
            "const go = (id) => ask(id, 'Go.', { cwd: '/' }); if (args.more) await go('a'); await go('b');",
        ],
    );
}

#[test]
fn an_unavailable_built_in_member_is_a_warning() {
    assert_diagnostic_codes("Warning unavailable-global", &["process.exit(1);", "crypto.createHmac('sha256', 'key');"]);
    assert_diagnostic_codes("", &["process.stderr.write(process.cwd() + crypto.subtle.digest('SHA-1', args.bytes));"]);
}

#[test]
fn valid_code_has_no_diagnostics() {
    assert_diagnostic_codes(
        "",
        &[
            "await context.phase('a', () => ask('a'));",
            "return args.quick ? ask('a') : ask('a', 'Slowly.');",
            "if (args.quick) { await ask('a'); return 1; } await ask('a');",
            "for (let i = 0; i < 3; i++) { if ((await ask(`a-${i}`)).good) return ask('last'); } await ask('last');",
            "for (const name of args.names) { if (name) { await ask('a'); break; } }",
            "switch (args.kind) { case 1: case 2: await ask('a'); break; default: await ask('a'); }",
            "let a = 'a', b = 'b'; await ask(a); [a, b] = [b, a]; await ask(a);",
            "for (const name of ['only']) await ask('a', name);",
            "await context.pipeline('p', ['only'], () => ask('a'));",
            "await context.loop('l', () => ask('a'), { maxIterations: 1, until: () => true });",
            "let id = 'a'; await ask(id); id = 'b'; await ask(id);",
            "const state = { id: 'a' }; for (const n of args.names) { await ask(state.id); state.id += n; }",
            "const ids = ['a', 'b']; await ask(ids.shift()); await ask(ids.shift());",
            "const next = ((n) => () => `a-${n++}`)(0); await ask(next()); await ask(next());",
            "const options = {}; const fill = (it) => { it.outputSchema = outputSchema; }; fill(options); await context.agent('a', 'Go.', options);",
            "const options = {}; const alias = args.flag ? options : {}; alias.outputSchema = outputSchema; await context.agent('a', 'Go.', options);",
            "await context.agent('a', 'Go.', { get outputSchema() { return outputSchema; } });",
            "await context.agent('a', 'Go.', args.options); await context.agent(...args.rest);",
            "await ask('a', 'Go.', { model: args.model, mode: args.mode, timeout: `${args.minutes}m` });",
            "const DEBUG = false; if (DEBUG) await context.agent('a', '', {});",
            "const other = { agent() {} }; other.agent('a'); other.agent('a');",
            "const start = Date.now(); await ask('a'); await context.log('took', Date.now() - start);",
            "await ask('a', `Since ${new Date(args.since).toISOString()}.`);",
            "if (typeof fetch === 'function') return 1;",
            "context.report?.('optional');",
            "if (typeof context.report === 'function') context.report(context.hasOwnProperty('agent'));",
            "const go = (model) => model == null ? ask('a') : ask('a', 'Go.', { model }); await go();",
            "const go = (id, it) => ask(id, typeof it === 'string' ? it : it.text); await go('a', 'A'); await go('b', { text: 'B' });",
            "const go = (it) => { if (Array.isArray(it)) return ask('a', it[0]); return ask('a', it); }; await go(['A']);",
            "for (const it of [{ id: 'a' }, { id: 'b', model: 'm' }]) if ('model' in it) await ask(it.id, 'Go.', { model: it.model });",
            "for (const it of [{ kind: 1, id: 'a' }, { kind: 2 }]) switch (it.kind) { case 1: await ask(it.id); break; default: }",
            "for (const i of [0, 1]) await ask(i % 2 ? 'odd' : 'even'); const note = ''; if (note.length) await ask('c', note);",
            "await context.pipeline('p', [], () => 1, { concurrency: undefined, key: undefined });",
        ],
    );
}

#[test]
fn time_and_randomness_propagate_to_call_arguments() {
    assert_diagnostic_codes(
        "Warning unstable-call",
        &[
            "await ask(`a-${Date.now()}`);",
            "const stamp = () => new Date().toISOString().slice(0, 10); await ask('a', 'Today is ' + stamp());",
            "await ask('a', 'Go.', { input: { nonce: crypto.randomUUID() } });",
            "let prompt = 'Go.'; prompt += Math.floor(Math.random() * 6); await ask('a', prompt);",
            "await ask('a', JSON.stringify({ at: performance.now() }));",
            "const lines = ['Go.']; lines.push(`At ${Date.now()}.`); await ask('a', lines.join(' '));",
        ],
    );
}

#[test]
fn a_run_that_always_returns_undefined_is_an_error() {
    assert_diagnostic_codes(
        "Error missing-result",
        &[
            "await ask('a'); return;",
            "for (;;) if (await args.next()) break; return;",
            "a: while (true) for (;;) break a; return;",
        ],
    );
    assert_diagnostic_codes(
        "",
        &[
            "for (let i = 0; ; i++) await ask(`a-${i}`); return;",
            "while (true) if (await args.next()) throw 1; return;",
        ],
    );
    assert_diagnostic_codes("", &["if (args.skip) return; return ask('a');", "throw new Error('not yet');"]);
}

#[test]
fn a_branch_that_is_not_a_function_is_an_error() {
    assert_diagnostic_codes("Error bad-context-call", &["await context.parallel('p', { a: ask('a') });"]);
}

#[test]
fn an_unavailable_node_global_is_a_warning() {
    assert_diagnostic_codes("Warning unavailable-global", &["return Temporal.Now.instant().toString();"]);
    assert_diagnostic_codes("", &["class Request {} return String(new Request());"]);
}
