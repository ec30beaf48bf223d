//! What the protocols' invariants have in common.

use backstay_actors::{Cluster, Invariant, Site};

/// An error explains the violation.
pub(crate) type Verdict = Result<(), String>;

/// An invariant that is one function, called when the run has settled.
pub(crate) fn at_end<S: Site>(
    name: &'static str,
    check: impl Fn(&Cluster<S>) -> Verdict + 'static,
) -> Box<dyn Invariant<S>> {
    struct AtEnd<F>(&'static str, F);

    impl<S: Site, F: Fn(&Cluster<S>) -> Verdict> Invariant<S> for AtEnd<F> {
        fn name(&self) -> &'static str {
            self.0
        }

        fn check_at_end(&mut self, cluster: &Cluster<S>) -> Verdict {
            self.1(cluster)
        }
    }

    Box::new(AtEnd(name, check))
}
