//! Interval arithmetic for numbers of calls, items and iterations.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, Mul};

use serde::{Deserialize, Serialize};

/// An inclusive range. On overflow, `min` saturates and `max` becomes unbounded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Count {
    /// The lower bound.
    pub min: u64,
    /// The upper bound, or `None` if the count is unbounded.
    pub max: Option<u64>,
}

impl Count {
    /// Exactly 0: the identity of addition.
    pub const ZERO: Self = Self::exactly(0);
    /// Exactly 1: the identity of multiplication.
    pub const ONE: Self = Self::exactly(1);
    /// 0 or more, with no upper bound.
    pub const ANY: Self = Self { min: 0, max: None };

    /// The range that contains only `count`.
    pub const fn exactly(count: u64) -> Self {
        Self::between(count, count)
    }

    /// The range `min..=max`.
    pub const fn between(min: u64, max: u64) -> Self {
        Self { min, max: Some(max) }
    }

    /// The smallest range that contains both ranges.
    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.zip(other.max).map(|(left, right)| left.max(right)) }
    }

    /// Whether the range contains a value greater than `limit`.
    pub fn can_exceed(self, limit: u64) -> bool {
        self.max.is_none_or(|max| max > limit)
    }
}

impl Default for Count {
    fn default() -> Self {
        Self::ZERO
    }
}

impl Add for Count {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let max = self.max.zip(other.max).and_then(|(left, right)| left.checked_add(right));
        Self { min: self.min.saturating_add(other.min), max }
    }
}

impl Mul for Count {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let max = match (self.max, other.max) {
            (Some(0), _) | (_, Some(0)) => Some(0),
            (left, right) => left.zip(right).and_then(|(left, right)| left.checked_mul(right)),
        };
        Self { min: self.min.saturating_mul(other.min), max }
    }
}

impl Sum for Count {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::ZERO, Add::add)
    }
}

impl fmt::Display for Count {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.max {
            Some(max) if max == self.min => write!(out, "{max}"),
            Some(max) => write!(out, "{} to {max}", self.min),
            None => write!(out, "{} or more", self.min),
        }
    }
}
