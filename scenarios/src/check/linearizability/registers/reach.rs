//! Bounds on the values that some calls can lead to, in any order and each at most once.
//!
//! Any such value is the last one that a call fixed, times the product P of the later factors,
//! plus each later amount times a part of P. So it lies in a band around that value times P.

use std::collections::BTreeSet;

use super::{Model, Register, RegisterOp};

/// Past this many bands, all those of one start are taken as one.
const MOST_BANDS: usize = 1 << 14;

pub(super) struct Reach {
    /// Each value that can be fixed, less all negative amounts and plus all positive ones.
    starts: Vec<(i64, i64)>,
    /// Ranges that hold every product of factors.
    products: Vec<(i64, i64)>,
}

impl Reach {
    /// `None` if the arithmetic might wrap, or a factor is not positive.
    pub(super) fn new(start: i64, ops: &[&RegisterOp]) -> Option<Self> {
        let (mut starts, mut factors) = (vec![start], Vec::new());
        let (mut fall, mut rise) = (0_i64, 0_i64);
        for op in ops.iter().filter(|op| !Register.is_read(op)) {
            match (Register.leaves(op), **op) {
                (Some(value), _) => starts.push(value.unwrap_or(0)),
                (_, RegisterOp::Cas { new, .. }) => starts.push(new),
                (_, RegisterOp::Add { amount, .. }) => {
                    (fall, rise) =
                        (fall.checked_add(amount.min(0))?, rise.checked_add(amount.max(0))?);
                }
                (_, RegisterOp::Multiply { factor: factor @ 1.., .. }) => factors.push(factor),
                _ => return None,
            }
        }
        factors.retain(|&factor| factor > 1);
        let greatest = factors.iter().try_fold(1_i64, |product, &it| product.checked_mul(it))?;
        let widen = |value: i64| {
            let (low, high) = (value.checked_add(fall)?, value.checked_add(rise)?);
            low.checked_mul(greatest).and(high.checked_mul(greatest)).map(|_| (low, high))
        };
        let starts: Vec<_> = starts.into_iter().map(widen).collect::<Option<_>>()?;

        let mut products = BTreeSet::from([1]);
        for factor in factors {
            if products.len() * starts.len() > MOST_BANDS {
                return Some(Self { starts, products: vec![(1, greatest)] });
            }
            products.extend(products.clone().into_iter().map(|product| product * factor));
        }
        Some(Self { starts, products: products.into_iter().map(|it| (it, it)).collect() })
    }

    pub(super) fn may_include(&self, value: i64) -> bool {
        self.starts.iter().any(|&(low, high)| {
            self.products.iter().any(|&(least, most)| {
                ((low * least).min(low * most)..=(high * least).max(high * most)).contains(&value)
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn op() -> impl Strategy<Value = RegisterOp> {
        let result = || proptest::option::weighted(0.2, -20..20_i64);
        prop_oneof![
            proptest::option::of(-20..20_i64).prop_map(RegisterOp::Write),
            (-4..5_i64, result()).prop_map(|(amount, result)| RegisterOp::Add { amount, result }),
            (1..4_i64, result())
                .prop_map(|(factor, result)| RegisterOp::Multiply { factor, result }),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_value_on_a_way_through_the_calls_is_within_reach(
            start in -20..20_i64,
            ops in proptest::collection::vec((op(), any::<bool>()), 0..12),
        ) {
            let reach = Reach::new(start, &ops.iter().rev().map(|it| &it.0).collect::<Vec<_>>());
            let (reach, mut value) = (reach.unwrap(), Some(start));
            for (op, _) in ops.iter().filter(|(_, happens)| *happens) {
                value = Register.step(&value, op).unwrap_or(value);
                prop_assert!(reach.may_include(value.unwrap_or(0)));
            }
        }
    }

    #[test]
    fn a_value_between_two_bands_is_out_of_reach() {
        let ops = [
            RegisterOp::Write(None),
            RegisterOp::Add { amount: 2, result: None },
            RegisterOp::Multiply { factor: 3, result: None },
        ];
        let reach = Reach::new(1_000, &ops.each_ref()).unwrap();
        let values = [6, 7, 999, 1_002, 2_000, 3_006, 3_007];
        let expected = [true, false, false, true, false, true, false];
        assert_eq!(values.map(|value| reach.may_include(value)), expected);
    }
}
