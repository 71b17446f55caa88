//! Starts the engine thread, and configures its QuickJS runtime with the limits and the native functions.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use dw_ir::{Failure, SCRIPT_RUNTIME_GLOBAL, ScriptFrontend};
use rquickjs::function::Func;
use rquickjs::object::Property;
use rquickjs::{Context, Ctx, Exception, Function, Object, Runtime};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio_util::sync::CancellationToken;

use crate::event_loop::{EntryPoint, EventLoop};
use crate::memory::LimitedHeap;
use crate::messages::{Completion, EngineMessage, Handle};
use crate::modules::{self, ModuleLoader};
use crate::session::Session;
use crate::{Limits, built_ins};

/// The maximum that QuickJS accepts.
const SCRIPT_STACK_BYTES: usize = 16 << 20;
/// Includes space for the native functions that JavaScript calls at its maximum depth.
const THREAD_STACK_BYTES: usize = 2 * SCRIPT_STACK_BYTES;
const MAX_INTERRUPTIONS: u32 = 3;

/// The inputs of one execution.
pub struct ExecutionConfig {
    pub frontend: Arc<dyn ScriptFrontend>,
    pub bundle: Arc<str>,
    pub entry_point: EntryPoint,
    /// The value of `process.cwd()`.
    pub working_directory: PathBuf,
    pub limits: Limits,
    /// The concurrency of a pipeline without that option.
    pub default_pipeline_concurrency: u32,
}

/// The dispatcher's ends of the channels to the engine thread.
pub struct EngineChannels {
    pub messages: UnboundedReceiver<EngineMessage>,
    pub completions: Sender<Completion>,
}

/// Starts a detached thread, whose last message is [`EngineMessage::Finished`].
///
/// To stop the thread early, cancel `cancel` and drop [`EngineChannels::completions`].
pub fn spawn_engine_thread(config: ExecutionConfig, cancel: CancellationToken) -> Result<EngineChannels, Failure> {
    let (message_sender, messages) = unbounded_channel();
    let (completions, completion_receiver) = mpsc::channel();
    let run_thread = move || {
        if let Err(error) = execute_coordinator(config, message_sender.clone(), &completion_receiver, cancel) {
            let _ = message_sender.send(EngineMessage::Finished(Err(create_startup_failure(error))));
        }
    };
    let builder = std::thread::Builder::new().name("coordinator".to_owned()).stack_size(THREAD_STACK_BYTES);
    builder.spawn(run_thread).map_err(create_startup_failure)?;
    Ok(EngineChannels { messages, completions })
}

fn create_startup_failure(error: impl std::fmt::Display) -> Failure {
    Failure::fatal(format!("cannot start the coordinator: {error}"))
}

/// Returns an error only if no JavaScript has run. Otherwise sends the result through `sender`.
fn execute_coordinator(
    config: ExecutionConfig,
    sender: UnboundedSender<EngineMessage>,
    completions: &Receiver<Completion>,
    cancel: CancellationToken,
) -> rquickjs::Result<()> {
    let modules = config.frontend.compile_bundle(&config.bundle)?;
    let session = Rc::new(Session {
        frontend: config.frontend,
        modules: modules.into_iter().map(|module| (module.name.clone(), module)).collect(),
        limits: config.limits,
        default_pipeline_concurrency: config.default_pipeline_concurrency,
        sender,
        cancel,
        is_out_of_memory: Rc::default(),
        abort_reason: Default::default(),
        state: Default::default(),
    });
    let runtime = create_runtime(&session)?;
    let context = Context::full(&runtime)?;
    let result = context.with(|ctx| {
        let prelude = install_runtime_global(&ctx, &session, &config.working_directory)
            .and_then(|()| modules::evaluate_prelude(&ctx, &session))
            .map_err(|error| session.convert_error(&ctx, error))?;
        EventLoop::new(ctx, &session, prelude, completions).run_entry_point(&config.entry_point)
    });
    session.send_message(EngineMessage::Finished(result.map_err(|mut failure| {
        let state = session.state.borrow();
        if failure.is_recoverable() && !state.get_stderr_tail().is_empty() {
            failure.message += &format!("\nthe coordinator's standard error:\n{}", state.get_stderr_tail());
        }
        failure
    })));
    if session.is_out_of_memory.get() {
        // A failed allocation can leak an object, and QuickJS aborts the process if it frees a runtime with a leak.
        std::mem::forget((context, runtime));
    }
    Ok(())
}

fn create_runtime(session: &Rc<Session>) -> rquickjs::Result<Runtime> {
    let heap = LimitedHeap::new(session.limits.memory_bytes, session.is_out_of_memory.clone());
    let runtime = Runtime::new_with_alloc(heap)?;
    runtime.set_max_stack_size(SCRIPT_STACK_BYTES);
    runtime.set_loader(ModuleLoader(session.clone()), ModuleLoader(session.clone()));
    runtime.set_interrupt_handler(Some(Box::new(create_interrupt_handler(session.clone()))));
    runtime.set_host_promise_rejection_tracker(Some(Box::new(|ctx, promise, reason, is_handled| {
        let global = ctx.globals().get::<_, Object>(SCRIPT_RUNTIME_GLOBAL);
        let tracker = global.and_then(|global| global.get::<_, Function>("trackRejection"));
        // The call fails only when the stack or the heap is full, and then `reason` reports the same error.
        if tracker.and_then(|tracker| tracker.call::<_, ()>((promise, reason, is_handled))).is_err() {
            ctx.catch();
        }
    })));
    Ok(runtime)
}

/// Creates the handler that interrupts JavaScript once the session is aborted.
///
/// In some contexts, such as a promise executor, QuickJS converts an interruption to a rejection and the script
/// continues. After [`MAX_INTERRUPTIONS`], the handler sends the result and parks the thread permanently.
fn create_interrupt_handler(session: Rc<Session>) -> impl FnMut() -> bool {
    let mut interruption_count = 0;
    move || {
        let Err(reason) = session.check_aborted() else { return false };
        interruption_count += 1;
        if interruption_count > MAX_INTERRUPTIONS {
            session.send_message(EngineMessage::Finished(Err(reason.clone())));
            loop {
                std::thread::park();
            }
        }
        true
    }
}

/// Defines the runtime global with its `native` property, which `runtime/engine.d.ts` declares.
fn install_runtime_global<'js>(ctx: &Ctx<'js>, shared: &Rc<Session>, working_directory: &Path) -> rquickjs::Result<()> {
    let native = Object::new(ctx.clone())?;
    built_ins::install_functions(&native)?;
    native.set("cwd", &*working_directory.to_string_lossy())?;
    native.set("platform", if cfg!(target_os = "macos") { "darwin" } else { std::env::consts::OS })?;

    let session = shared.clone();
    let send_request = move |ctx: Ctx<'js>, request_json: String| match session.handle_request(&request_json) {
        Ok(response) => Ok(response.to_string()),
        Err(message) => Err(Exception::throw_message(&ctx, &message)),
    };
    native.set("sendRequest", Func::from(send_request))?;

    let session = shared.clone();
    native
        .set("abort", Func::from(move |error: rquickjs::Value<'js>| session.abort(session.convert_exception(error))))?;

    let session = shared.clone();
    let start_timer = move |milliseconds: f64| {
        let mut state = session.state.borrow_mut();
        let handle = state.allocate_handle();
        state.timers.insert(handle, Duration::from_millis(u64::from(milliseconds.ceil() as u32)));
        handle
    };
    native.set("startTimer", Func::from(start_timer))?;

    let session = shared.clone();
    native.set("cancelTimer", Func::from(move |handle: Handle| session.state.borrow_mut().timers.remove(handle)))?;

    let session = shared.clone();
    let load_module = move |name: String, record: Object<'js>, loading_modules| {
        modules::require_module(&session, &name, record, loading_modules)
    };
    native.set("loadModule", Func::from(load_module))?;

    let session = shared.clone();
    native.set("writeStderr", Func::from(move |text: String| session.state.borrow_mut().write_stderr(&text)))?;

    let global = Object::new(ctx.clone())?;
    global.set("native", native)?;
    ctx.globals().prop(SCRIPT_RUNTIME_GLOBAL, Property::from(global))
}
