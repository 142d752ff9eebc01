//! Compares a query with only the signs of a piece's dimensions. They are a quarter of its size,
//! and tell which pieces are worth comparing in full.

use std::array;

use super::vector::{self, Signs};

const BITS: usize = u8::BITS as usize;
const BYTES: usize = size_of::<Signs>();
/// Keeps any sum over the dimensions of a unit vector within 16 bits.
const UNITS: f32 = 1000.0;

/// A query, which keeps its full precision. Its own signs would find far fewer of the nearest.
pub struct SignProbe {
    /// For each byte of the signs and each value of it, the sum of the query's dimensions in
    /// which the piece is positive.
    sums: Box<[[i16; 1 << BITS]; BYTES]>,
}

impl SignProbe {
    /// `query` has length 1.
    pub fn new(query: &[f32]) -> Self {
        let sums = array::from_fn(|byte| {
            let values: [i16; BITS] = array::from_fn(|bit| {
                (query[vector::sign_dimension(byte, bit)] * UNITS).round() as i16
            });
            array::from_fn(|signs| {
                let set = (0..BITS).filter(|bit| signs & (1 << bit) != 0);
                set.map(|bit| values[bit]).sum()
            })
        });
        Self {
            sums: Box::new(sums),
        }
    }

    /// Grows with the cosine, as a rule.
    #[inline]
    pub fn estimate(&self, signs: &Signs) -> i16 {
        let sums = self.sums.iter().zip(signs);
        sums.map(|(sums, byte)| sums[usize::from(*byte)]).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_estimate_sums_the_query_where_the_piece_is_positive() {
        let lines = include_str!("../../tests/fixtures/reference-vectors.jsonl").lines();
        let vectors: Vec<Vec<f32>> = lines
            .map(|line| serde_json::from_str::<(String, _)>(line).unwrap().1)
            .collect();
        let probe = SignProbe::new(&vectors[0]);
        for other in &vectors {
            let positive = vectors[0].iter().zip(other).filter(|(_, x)| **x >= 0.0);
            let expected: f32 = positive.map(|(x, _)| (x * UNITS).round()).sum();
            let signs = vector::signs(&vector::pack(other)).next().unwrap();
            assert_eq!(f32::from(probe.estimate(&signs)), expected);
        }
    }
}
