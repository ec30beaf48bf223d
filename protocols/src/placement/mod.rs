//! Deciding where replicas go.

pub mod spring;
