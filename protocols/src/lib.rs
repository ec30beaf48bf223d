//! Replication protocols, written against the same site API that users have.
