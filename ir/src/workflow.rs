//! The root of the IR: a workflow, its runtime settings and the budget profiles.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Composition, Program, Region, RetryPolicy, Schema, Spanned};

/// The unchecked output of a frontend.
#[derive(Clone, Debug)]
pub struct Workflow {
    /// The name under which runs are listed.
    pub name: Spanned<String>,
    /// The author's summary, shown in the plan.
    pub description: String,
    /// The schema of the run's arguments.
    pub args: Schema,
    /// Settings that apply to the whole run.
    pub runtime: Runtime,
    /// The top-level phases. The flow is always [`Flow::Phases`](crate::Flow::Phases).
    pub body: Region,
    /// Set if models may call components as tools.
    pub composition: Option<Composition>,
}

/// The run-wide settings in the source. `None` means that the source does not specify the setting.
#[derive(Clone, Debug)]
pub struct Runtime {
    /// The operator's `--profile` takes precedence.
    pub profile: Option<Spanned<Profile>>,
    /// The maximum number of concurrent calls. Must not exceed the profile's limit.
    pub concurrency: Option<Spanned<u32>>,
    /// The maximum number of calls in the run. Must not exceed the profile's limit.
    pub max_agents: Option<Spanned<u32>>,
    /// The token budget. The operator's `--max-tokens` takes precedence.
    pub max_tokens: Option<Spanned<u64>>,
    /// Commands that run in each new worktree before its worker.
    pub setup: Vec<Program>,
    /// The maximum running time of each `setup` command.
    pub setup_timeout: Duration,
}

impl Default for Runtime {
    fn default() -> Self {
        Self {
            profile: None,
            concurrency: None,
            max_agents: None,
            max_tokens: None,
            setup: Vec::new(),
            setup_timeout: RetryPolicy::default().timeout,
        }
    }
}

/// A named pair of limits on concurrent calls and total calls, in ascending order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Profile {
    /// 4 concurrent calls, 25 in total.
    #[default]
    Small,
    /// 8 concurrent calls, 50 in total.
    Medium,
    /// 16 concurrent calls, 100 in total.
    Large,
    /// 64 concurrent calls, 2,000 in total. Only the operator can select this profile; a workflow file cannot.
    Fleet,
}

impl Profile {
    /// Every profile, in ascending order.
    pub const ALL: [Self; 4] = [Self::Small, Self::Medium, Self::Large, Self::Fleet];

    /// The value of `runtime.profile` or `--profile` that selects this profile.
    pub fn name(self) -> &'static str {
        match self {
            Self::Small => "small",
            Self::Medium => "medium",
            Self::Large => "large",
            Self::Fleet => "fleet",
        }
    }

    /// The inverse of [`Self::name`].
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|profile| profile.name() == name)
    }

    /// The maximum number of concurrent calls.
    pub fn concurrency(self) -> u32 {
        match self {
            Self::Small => 4,
            Self::Medium => 8,
            Self::Large => 16,
            Self::Fleet => 64,
        }
    }

    /// The maximum number of calls in a run.
    pub fn max_agents(self) -> u32 {
        match self {
            Self::Small => 25,
            Self::Medium => 50,
            Self::Large => 100,
            Self::Fleet => 2000,
        }
    }
}
