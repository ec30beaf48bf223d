use std::any::Any;
use std::fmt::{self, Debug};
use std::sync::Arc;

use serde::{Serialize, Serializer};

/// A piece of a scenario whose type only its protocol knows.
#[derive(Clone)]
pub struct Part(Arc<dyn Value>);

/// What a [`Part`] can hold.
pub trait Value: Any + Debug + erased_serde::Serialize + Send + Sync {}

impl<T: Any + Debug + Serialize + Send + Sync> Value for T {}

impl Part {
    /// Hides a protocol's config, mix or request.
    pub fn new(value: impl Value) -> Self {
        Self(Arc::new(value))
    }

    /// The value, if it is of this type.
    pub fn get<T: Any>(&self) -> Option<&T> {
        (&*self.0 as &dyn Any).downcast_ref()
    }
}

impl Debug for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for Part {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        erased_serde::serialize(&*self.0, out)
    }
}
