// A softmax within groups, and its gradient. Each finds a term for every number, adds up each
// group's terms, and finishes with that sum. CPU and CUDA both include this.

// `other` is the group's maximum, or in the backward pass the gradient.
template <bool kBackward, class V>
BEVOPS_LANEWISE V softmax_term(V value, V other) {
  if constexpr (kBackward) {
    return value * other;
  } else {
    return exponential(value - other);
  }
}

// Only the backward pass needs `value`, which is the softmax itself.
template <bool kBackward, class V>
BEVOPS_LANEWISE V softmax_result(V value, V term, V sum) {
  if constexpr (kBackward) {
    return NegMulAdd(value, sum, term);
  } else {
    return term / sum;
  }
}
