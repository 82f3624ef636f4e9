// Whether a later value takes the place of the greatest so far. The first NaN beats everything.
template <class V>
BEVOPS_LANEWISE auto displaces(V value, V greatest) {
  return AndNot(IsNaN(greatest), Or(value > greatest, IsNaN(value)));
}
