//! Optimal quantizers, neighbour search and Qknn.
