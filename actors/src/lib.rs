//! The site API and the worlds that host it.
