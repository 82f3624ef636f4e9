#include <bevops/bevops.h>

#include <iostream>
#include <vector>

int main() {
  const std::vector<float> numbers = {0, 0, 4, 2, 0, /**/ 1, 0, 4, 2, 0};
  const bevops::ArrayView boxes(numbers.data(), {2, 5});
  const float area = bevops::boxes_overlap_bev(boxes, boxes).as<float>()[1];
  std::cout << "bevops " << bevops::version() << ": the boxes share " << area << '\n';
  return area == 6 ? 0 : 1;
}
