//! Vectors as they are stored: for each piece of a text, a scale and four bits a dimension.
//!
//! That is an eighth of the size of floats. The scale makes a cosine right on average, and the
//! rounding moves it by less than 0.01 as a rule.

use std::array;

pub const DIMENSIONS: usize = 384;
/// Byte `n` holds dimension `n` in its low bits, and dimension `HALF + n` in its high ones.
const HALF: usize = DIMENSIONS / 2;
const SCALE_BYTES: usize = size_of::<f32>();
const PIECE_BYTES: usize = SCALE_BYTES + HALF;
const LEVEL_BITS: usize = 4;
/// The highest level, and so also the mask of one.
const MAX_LEVEL: u8 = 15;
/// The 16 levels lie evenly around zero.
const MIDDLE: f32 = 7.5;
/// The best distance between levels for a normal distribution, in standard deviations.
const STEP: f32 = 0.335;

/// Levels are read as 16-bit words, as many at once as fit a 128-bit register.
const LEVELS_PER_WORD: usize = 4;
const LANES: usize = 8;
const BLOCK_BYTES: usize = 2 * LANES;

type Piece = [u8; PIECE_BYTES];
/// A bit for each dimension, in the order of [`sign_dimension`].
pub type Signs = [u8; DIMENSIONS / u8::BITS as usize];

/// `vector` has length 1.
pub fn pack(vector: &[f32]) -> Vec<u8> {
    let levels_per_unit = (DIMENSIONS as f32).sqrt() / STEP;
    let quantise = |x: &f32| {
        let level = (x * levels_per_unit + MIDDLE).round();
        level.clamp(0.0, f32::from(MAX_LEVEL)) as u8
    };
    let levels: Vec<u8> = vector.iter().map(quantise).collect();

    // The scale gives the packed vector a cosine of 1 with the original.
    let dot_product: f32 = levels
        .iter()
        .zip(vector)
        .map(|(level, x)| (f32::from(*level) - MIDDLE) * x)
        .sum();
    let scale = dot_product.max(1.0).recip();

    let mut piece = Vec::with_capacity(PIECE_BYTES);
    piece.extend(scale.to_le_bytes());
    for (low, high) in levels.iter().zip(&levels[HALF..]) {
        piece.push(low | (high << LEVEL_BITS));
    }
    piece
}

fn pieces_of(packed: &[u8]) -> &[Piece] {
    packed.as_chunks().0
}

fn scale(piece: &Piece) -> f32 {
    f32::from_le_bytes([piece[0], piece[1], piece[2], piece[3]])
}

fn level(piece: &Piece, dimension: usize) -> u8 {
    if dimension < HALF {
        piece[SCALE_BYTES + dimension] & MAX_LEVEL
    } else {
        piece[SCALE_BYTES + dimension - HALF] >> LEVEL_BITS
    }
}

/// The signs of each of the pieces.
pub fn signs(pieces: &[u8]) -> impl Iterator<Item = Signs> {
    /// A level's highest bit says on which side of zero it lies.
    const SIGN_BITS: u8 = 0b1000_1000;
    pieces_of(pieces).iter().map(|piece| {
        let mut signs = [0; size_of::<Signs>()];
        // Each quarter of the piece gives two bits to every byte.
        let quarters = piece[SCALE_BYTES..].chunks_exact(signs.len());
        for (shift, quarter) in quarters.enumerate() {
            for (signs, levels) in signs.iter_mut().zip(quarter) {
                *signs |= (levels & SIGN_BITS) >> shift;
            }
        }
        signs
    })
}

/// The dimension whose sign [`signs`] puts in this bit.
pub fn sign_dimension(byte: usize, bit: usize) -> usize {
    let half = bit / LEVEL_BITS;
    let quarter = LEVEL_BITS - 1 - bit % LEVEL_BITS;
    half * HALF + quarter * size_of::<Signs>() + byte
}

/// A vector to compare others with, laid out so that the compiler can use SIMD instructions.
pub struct Probe {
    /// For each of the levels in a word of a piece, the values to multiply it by.
    values: [[i16; DIMENSIONS / LEVELS_PER_WORD]; LEVELS_PER_WORD],
    /// Of all the values.
    sum: f32,
    /// What a value of 1 stands for.
    unit: f32,
}

impl Probe {
    /// Twelve products with a level then add up within 16 bits.
    const MAX_VALUE: f32 = 180.0;
    /// The dimensions in a piece's first word, from its low bits to its high ones.
    const FIRST_WORD: [usize; LEVELS_PER_WORD] = [0, HALF, 1, HALF + 1];

    /// `vector` gives the value of each dimension.
    pub fn new(vector: impl Fn(usize) -> f32) -> Self {
        let largest = (0..DIMENSIONS)
            .map(|dimension| vector(dimension).abs())
            .fold(f32::MIN_POSITIVE, f32::max);
        let unit = largest / Self::MAX_VALUE;
        let values = Self::FIRST_WORD
            .map(|first| array::from_fn(|word| (vector(first + 2 * word) / unit).round() as i16));
        let sum = values.as_flattened().iter().copied().map(f32::from).sum();
        Self { values, sum, unit }
    }

    fn unpack(piece: &Piece) -> Self {
        Self::new(|dimension| (f32::from(level(piece, dimension)) - MIDDLE) * scale(piece))
    }

    /// The cosine with the most similar of the pieces.
    pub fn best(&self, pieces: &[u8]) -> f32 {
        let cosines = pieces_of(pieces).iter().map(|piece| self.cosine(piece));
        cosines.fold(-1.0, f32::max).min(1.0)
    }

    /// The most similar of the pieces.
    pub fn nearest(&self, pieces: &[u8]) -> Option<Nearest> {
        let pieces = pieces_of(pieces);
        let cosines = pieces.iter().map(|piece| self.cosine(piece)).enumerate();
        let (index, cosine) = cosines
            .filter(|(_, cosine)| cosine.is_finite())
            .max_by(|a, b| a.1.total_cmp(&b.1))?;
        Some(Nearest {
            index,
            among: pieces.len(),
            cosine: cosine.min(1.0),
        })
    }

    #[inline]
    fn cosine(&self, piece: &Piece) -> f32 {
        let (blocks, _) = piece[SCALE_BYTES..].as_chunks::<BLOCK_BYTES>();
        let mut sums = [[0i16; LANES]; LEVELS_PER_WORD];
        for (block, bytes) in blocks.iter().enumerate() {
            let words: [u16; LANES] =
                array::from_fn(|lane| u16::from_le_bytes([bytes[2 * lane], bytes[2 * lane + 1]]));
            for (part, sums) in sums.iter_mut().enumerate() {
                for (lane, sum) in sums.iter_mut().enumerate() {
                    let level = (words[lane] >> (LEVEL_BITS * part)) & u16::from(MAX_LEVEL);
                    *sum += level as i16 * self.values[part][LANES * block + lane];
                }
            }
        }
        let total: i32 = sums.as_flattened().iter().copied().map(i32::from).sum();
        (total as f32 - MIDDLE * self.sum) * self.unit * scale(piece)
    }
}

pub struct Nearest {
    pub index: usize,
    /// How many pieces there are.
    pub among: usize,
    pub cosine: f32,
}

/// A weighted sum of pieces, which stands for what several texts are about together.
pub struct Centroid {
    sum: [f32; DIMENSIONS],
    pieces: usize,
}

impl Default for Centroid {
    fn default() -> Self {
        Self {
            sum: [0.0; DIMENSIONS],
            pieces: 0,
        }
    }
}

impl Centroid {
    /// How many have been added.
    pub fn pieces(&self) -> usize {
        self.pieces
    }

    pub fn add(&mut self, pieces: &[u8], weight: f32) {
        let (low, high) = self.sum.split_at_mut(HALF);
        for piece in pieces_of(pieces) {
            let step = weight * scale(piece);
            for (index, byte) in piece[SCALE_BYTES..].iter().enumerate() {
                low[index] += (f32::from(byte & MAX_LEVEL) - MIDDLE) * step;
                high[index] += (f32::from(byte >> LEVEL_BITS) - MIDDLE) * step;
            }
            self.pieces += 1;
        }
    }

    /// 0 if nothing has been added.
    pub fn cosine(&self, probe: &Probe) -> f32 {
        let mut dot_product = 0.0;
        for (first, values) in Probe::FIRST_WORD.iter().zip(&probe.values) {
            for (word, value) in values.iter().enumerate() {
                dot_product += f32::from(*value) * self.sum[first + 2 * word];
            }
        }
        let length = self.sum.iter().map(|x| x * x).sum::<f32>().sqrt();
        let cosine = dot_product * probe.unit / length;
        if cosine.is_finite() { cosine } else { 0.0 }
    }
}

/// How alike two whole texts are: the mean, over the longer one's pieces, of the best match in the
/// other.
pub fn between(a: &[u8], b: &[u8]) -> f64 {
    // The content breaks a tie, so that the order of the arguments does not matter.
    let (longer, shorter) = if (a.len(), a) > (b.len(), b) {
        (a, b)
    } else {
        (b, a)
    };
    let pieces = pieces_of(longer);
    let sum: f32 = pieces
        .iter()
        .map(|piece| Probe::unpack(piece).best(shorter))
        .sum();
    f64::from(sum) / pieces.len().max(1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packing_keeps_the_cosines_of_real_vectors() {
        let lines = include_str!("../../tests/fixtures/reference-vectors.jsonl").lines();
        let vectors: Vec<Vec<f32>> = lines
            .map(|line| serde_json::from_str::<(String, _)>(line).unwrap().1)
            .collect();
        for (a, b) in vectors
            .iter()
            .flat_map(|a| vectors.iter().map(move |b| (a, b)))
        {
            let exact: f32 = a.iter().zip(b).map(|(a, b)| a * b).sum();
            assert!((Probe::new(|index| a[index]).best(&pack(b)) - exact).abs() < 0.02);
            assert!((between(&pack(a), &pack(b)) - f64::from(exact)).abs() < 0.025);
        }
        let both = [pack(&vectors[0]), pack(&vectors[1])].concat();
        assert!(Probe::new(|index| vectors[1][index]).best(&both) > 0.999);

        let probe = Probe::new(|index| vectors[1][index]);
        assert_eq!(probe.nearest(&both).unwrap().index, 1);
        let mut centroid = Centroid::default();
        centroid.add(&pack(&vectors[0]), 0.001);
        centroid.add(&pack(&vectors[1]), 0.5);
        assert!((0.98..=1.0).contains(&centroid.cosine(&probe)));
    }
}
