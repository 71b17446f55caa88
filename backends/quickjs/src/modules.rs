//! Loads the coordinator's modules and the built-in modules.
//!
//! The frontend has replaced every specifier with a module name, so loading does not access the file system.

use std::collections::BTreeSet;
use std::rc::Rc;

use dw_ir::{COMMONJS_NAMESPACE_EXPORT, SCRIPT_RUNTIME_GLOBAL};
use indexmap::IndexSet;
use rquickjs::context::EvalOptions;
use rquickjs::function::{Func, This};
use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::{Ctx, Exception, Function, Module, Object, Promise, Result, Value};

use crate::session::Session;

/// The prelude's file name in stack traces.
pub const PRELUDE_NAME: &str = "internal:prelude";
const PRELUDE_SOURCE: &str = include_str!("../runtime/prelude.ts");

/// Returns the source of a module whose default export is the built-in module `name`.
fn get_built_in_source(name: &str) -> Option<&'static str> {
    Some(match name.strip_prefix("node:")? {
        "assert" => include_str!("../runtime/assert.ts"),
        "assert/strict" => r#"import assert from "assert"; export default assert.strict;"#,
        "buffer" => include_str!("../runtime/buffer.ts"),
        "crypto" => include_str!("../runtime/crypto.ts"),
        "globals" => include_str!("../runtime/globals.ts"),
        "intl" => include_str!("../runtime/intl.ts"),
        "path" | "path/posix" => include_str!("../runtime/path.ts"),
        "process" => include_str!("../runtime/process.ts"),
        "timers" => include_str!("../runtime/timers.ts"),
        "timers/promises" => r#"import timers from "timers"; export default timers.promises;"#,
        "url" => include_str!("../runtime/url.ts"),
        _ => return None,
    })
}

pub struct ModuleLoader(pub Rc<Session>);

impl Resolver for ModuleLoader {
    fn resolve<'js>(&mut self, _: &Ctx<'js>, _: &str, name: &str, _: Option<ImportAttributes<'js>>) -> Result<String> {
        Ok(name.to_owned())
    }
}

impl Loader for ModuleLoader {
    fn load<'js>(&mut self, ctx: &Ctx<'js>, name: &str, _: Option<ImportAttributes<'js>>) -> Result<Module<'js>> {
        let code = match self.0.modules.get(name) {
            Some(module) if !module.is_commonjs => module.code.clone(),
            // The facade has the module's name. It starts after the module's last line, so that its stack frames map to
            // no source position.
            Some(module) => {
                "\n".repeat(module.code.lines().count()) + &generate_facade(ctx, name, module.imported_names.as_ref())?
            }
            None => generate_facade(ctx, name, None)?,
        };
        Module::declare(ctx.clone(), name, code)
    }
}

/// Generates an ES module that re-exports the CommonJS or built-in module `name`. If `imported_names` is `None`, that
/// module is evaluated now to list its exports.
fn generate_facade(ctx: &Ctx, name: &str, imported_names: Option<&BTreeSet<String>>) -> Result<String> {
    let name = serde_json::Value::from(name);
    let mut keys: Vec<String> = match imported_names {
        Some(imported_names) => imported_names.iter().cloned().collect(),
        None => ctx.eval(format!("Object.keys({SCRIPT_RUNTIME_GLOBAL}.require({name}) ?? {{}})"))?,
    };
    keys.retain(|key| key != "default");
    let get_import = format!("{SCRIPT_RUNTIME_GLOBAL}.getImport");
    let mut code = format!("export default {get_import}({name}, 'default');");
    for (index, key) in keys.iter().enumerate() {
        let (import_key, key) =
            (serde_json::json!((key != COMMONJS_NAMESPACE_EXPORT).then_some(key)), serde_json::json!(key));
        code +=
            &format!("const value{index} = {get_import}({name}, {import_key}); export {{ value{index} as {key} }};");
    }
    Ok(code)
}

/// Evaluates the module `name` for `require`, and stores its exports in `record.exports`.
pub fn require_module<'js>(
    session: &Session,
    name: &str,
    record: Object<'js>,
    loading_modules: Vec<String>,
) -> Result<()> {
    let ctx = record.ctx();
    match (session.modules.get(name), get_built_in_source(name)) {
        (Some(module), _) if module.is_commonjs => {
            let mut options = EvalOptions::default();
            (options.strict, options.filename) = (false, Some(name.to_owned()));
            let wrapped = format!("(function (exports, module, require) {{ {}\n}})", module.code);
            let exports: Value = record.get("exports")?;
            let body: Function = ctx.eval_with_options(wrapped, options)?;
            body.call((This(exports.clone()), exports, record.clone(), Func::from(reject_indirect_require)))
        }
        (Some(_), _) => {
            // QuickJS aborts the process if it evaluates an ES module that imports one of `loading_modules`.
            let dependencies = collect_dependencies(session, name);
            if let Some(cycle) = loading_modules.iter().rfind(|module| dependencies.contains(module.as_str())) {
                let message =
                    format!("`{name}` cannot be required in a cycle: it needs `{cycle}`, which is still loading");
                return Err(Exception::throw_message(ctx, &message));
            }
            record.set("exports", require_es_module(ctx, name)?)
        }
        (None, Some(source)) => {
            let exports = evaluate_runtime_module(ctx, session, &format!("internal:{name}"), source)?;
            record.set("exports", exports.get::<_, Value>("default")?)
        }
        (None, None) => Err(Exception::throw_reference(ctx, &format!("cannot find module `{name}`"))),
    }
}

/// Evaluates the ES module `name` and returns its namespace.
///
/// As in Node.js, a namespace with a default export also gets `__esModule`. Without that marker, transpiled code would
/// treat the namespace as the default export.
fn require_es_module<'js>(ctx: &Ctx<'js>, name: &str) -> Result<Object<'js>> {
    let (evaluation, exports) = import_module(ctx, name)?;
    evaluation.result::<()>().transpose()?;
    if !exports.contains_key("default")? || exports.contains_key("__esModule")? {
        return Ok(exports);
    }
    let specifier = serde_json::Value::from(name);
    let code =
        format!("export * from {specifier}; export {{ default }} from {specifier}; export const __esModule = true;");
    Module::declare(ctx.clone(), format!("require:{name}"), code)?.eval()?.0.namespace()
}

/// Returns `name` and the names of its transitive dependencies.
fn collect_dependencies<'a>(session: &'a Session, name: &'a str) -> IndexSet<&'a str> {
    let (mut names, mut visited_count) = (IndexSet::from([name]), 0);
    while let Some(&name) = names.get_index(visited_count) {
        visited_count += 1;
        names.extend(session.modules.get(name).into_iter().flat_map(|module| &module.dependencies).map(String::as_str));
    }
    names
}

/// The value of the `require` parameter, for code that tests `typeof require`. The frontend rewrites every direct call.
fn reject_indirect_require(ctx: Ctx) -> Result<()> {
    Err(Exception::throw_type(&ctx, "an indirect call of `require` cannot be bundled: call `require` directly"))
}

/// Starts evaluating the module `name`. Its exports are initialized once the returned promise is fulfilled.
pub fn import_module<'js>(ctx: &Ctx<'js>, name: &str) -> Result<(Promise<'js>, Object<'js>)> {
    let code = format!("export * as exports from {};", serde_json::Value::from(name));
    let (module, evaluation) = Module::declare(ctx.clone(), format!("import:{name}"), code)?.eval()?;
    Ok((evaluation, module.get("exports")?))
}

pub fn evaluate_prelude<'js>(ctx: &Ctx<'js>, session: &Session) -> Result<Object<'js>> {
    evaluate_runtime_module(ctx, session, PRELUDE_NAME, PRELUDE_SOURCE)
}

fn evaluate_runtime_module<'js>(ctx: &Ctx<'js>, session: &Session, name: &str, source: &str) -> Result<Object<'js>> {
    let code = session.frontend.compile_runtime_module(source)?;
    let (module, evaluation) = Module::declare(ctx.clone(), name, code)?.eval()?;
    evaluation.result::<()>().transpose()?;
    module.namespace()
}
