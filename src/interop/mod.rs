//! Adapters for other array libraries, each behind the feature of its name.

#[cfg(feature = "candle")]
pub mod candle;
#[cfg(feature = "ndarray")]
pub mod ndarray;

#[cfg(all(doctest, feature = "candle", feature = "ndarray"))]
#[doc = include_str!("../../docs/embedding.md")]
struct Manual;
