//! Resolves a run's limits from the operator's options, the workflow's `runtime` and the profile.

use dw_ir::{Diagnostic, Profile, Runtime, Spanned};
use serde::{Deserialize, Serialize};

use crate::{Options, codes};

/// The effective limits of a run. The journal stores them in this form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Limits {
    /// The profile that bounds `concurrency` and `max_agents`.
    pub profile: Profile,
    /// The maximum number of concurrent calls.
    pub concurrency: u32,
    /// The maximum number of calls in the run.
    pub max_agents: u32,
    /// The token budget, or `None` if it is unlimited.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_tokens: Option<u64>,
}

impl Limits {
    pub(crate) fn resolve(runtime: &Runtime, options: &Options, diagnostics: &mut Vec<Diagnostic>) -> Self {
        let declared = runtime.profile.as_deref().copied();
        let profile = options.profile.or(declared).or(options.previous_profile).unwrap_or_default();
        let mut resolve_limit = |name: &str, declared_limit: &Option<Spanned<u32>>, ceiling: fn(Profile) -> u32| {
            // A workflow cannot declare more than the `large` limit, so declaring that limit does not restrict `fleet`.
            let declared_limit = declared_limit
                .as_ref()
                .filter(|declared_limit| profile != Profile::Fleet || declared_limit.value < ceiling(Profile::Large));
            let Some(declared_limit) = declared_limit else { return ceiling(profile) };
            if declared_limit.value > ceiling(profile) {
                let message = format!(
                    "`{name}` is {}, but the {} profile allows {}",
                    declared_limit.value,
                    profile.name(),
                    ceiling(profile)
                );
                let sufficient = Profile::ALL.into_iter().find(|profile| ceiling(*profile) >= declared_limit.value);
                let raise = sufficient
                    .map_or_default(|sufficient| format!("{}, or ", format_profile_help(sufficient, options)));
                let diagnostic = Diagnostic::error(codes::ABOVE_PROFILE, declared_limit.span, message);
                diagnostics.push(
                    diagnostic.label("this can only lower the profile's limit").help(format!("{raise}lower `{name}`")),
                );
            }
            declared_limit.value
        };
        Self {
            profile,
            concurrency: resolve_limit("concurrency", &runtime.concurrency, Profile::concurrency),
            max_agents: resolve_limit("maxAgents", &runtime.max_agents, Profile::max_agents),
            max_tokens: options.max_tokens.or(runtime.max_tokens.as_deref().copied()),
        }
    }
}

/// Tells the user how to select `profile`. The flag is required for `fleet`, and if the operator already passed the
/// flag.
pub(crate) fn format_profile_help(profile: Profile, options: &Options) -> String {
    match profile.name() {
        name if profile == Profile::Fleet || options.profile.is_some() => format!("pass `--profile {name}`"),
        name => format!("set `profile: {name}`"),
    }
}
