//! The specification of a service that the checker has no model of its own for.

use std::marker::PhantomData;

use backstay_actors::Service;

use super::linearizability::Model;

#[derive(Default)]
pub(super) struct OneCopy<'a, V>(PhantomData<&'a V>);

pub(super) enum Act<'a, V: Service> {
    /// A request, with its answer if that is to be explained.
    Apply(&'a V::Request, Option<&'a V::Response>),
    /// A look at the whole state.
    End(&'a V),
}

impl<V: Service> Act<'_, V> {
    /// Carries it out, and says whether that gives what was seen.
    pub(super) fn fits(&self, state: &mut V) -> bool {
        match self {
            Self::Apply(request, seen) => {
                let response = state.apply(request);
                seen.is_none_or(|seen| *seen == response)
            }
            Self::End(last) => *state == **last,
        }
    }

    pub(super) fn is_read(&self) -> bool {
        match self {
            Self::Apply(request, _) => V::is_read(request),
            Self::End(_) => true,
        }
    }
}

impl<'a, V: Service> Model for OneCopy<'a, V> {
    type State = V;
    type Op = Act<'a, V>;

    fn initial(&self) -> V {
        V::default()
    }

    fn step(&self, state: &V, act: &Self::Op) -> Option<V> {
        let mut next = state.clone();
        act.fits(&mut next).then_some(next)
    }

    fn is_read(&self, act: &Self::Op) -> bool {
        act.is_read()
    }
}
