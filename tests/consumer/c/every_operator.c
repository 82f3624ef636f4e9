/* Runs every operator through the C API, and checks some results and errors. It is C99:
 *
 *   cc -std=c99 every_operator.c $(pkg-config --cflags --libs bevops)
 */
#include <bevops/c_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check(condition, #condition, __LINE__)
#define OK(step) CHECK((step) == BEVOPS_OK)

#define LEVELS " spatial_shapes=two:1,2 level_start_index=zero:1 "
#define ATTENTION \
  "value=f:1,4,2,3" LEVELS "sampling_locations=f:1,3,2,1,2,2 attention_weights=f:1,3,2,1,2"
#define GRID \
  "points=f:6,3 size_x=1 size_y=1 size_z=1 low_x=0 low_y=0 low_z=0 high_x=4 high_y=4 high_z=4"
#define SITES "coords=ramp:2,2 shape=l:4 kernel_size=l:3"
#define REGIONS "points=f:6,3 features=f:6,2 boxes=f:2,7"

/* An argument is a number, a list (l), or an array: of floats (f), or of 0s, 2s or rising integers.
 */
static const char* const kArguments[][2] = {
    {"bev_pool",
     "depth=f:1,1,1,2,2 ranks_depth=ramp:4 features=f:1,1,2,2,3 ranks_feat=ramp:4 ranks_bev=two:4 "
     "grid_z=1 grid_y=2 grid_x=2"},
    {"boxes_iou_3d", "boxes_a=f:2,7 boxes_b=f:3,7"},
    {"boxes_overlap_bev", "boxes_a=f:2,5 boxes_b=f:3,5"},
    {"deform_conv2d", "input=f:1,2,3,3 offset=f:1,8,2,2 weight=f:3,2,2,2"},
    {"deformable_aggregation",
     "features=f:1,4,2 spatial_shapes=two:1,1,2 level_start_index=zero:1,1 "
     "sampling_locations=f:1,2,3,1,2 weights=f:1,2,3,1,1,2"},
    {"farthest_point_sample", "points=f:1,6,3 count=3"},
    {"geometric_kernel_attention", ATTENTION},
    {"grid_sample", "input=f:1,2,3,3 grid=f:1,2,2,2"},
    {"knn", "x=f:6,3 y=f:2,3 k=2"},
    {"knn_graph", "x=f:6,3 k=2"},
    {"knn_padded", "x=f:6,3 y=f:2,3 k=2"},
    {"la_preprocess", "query=f:1,2,2,2 key=f:1,2,2,2 value=f:1,2,2,2 align_len=4"},
    {"ms_deform_attn", ATTENTION},
    {"nms_bev", "boxes=f:4,5 scores=f:4 iou_threshold=1"},
    {"nms_bev_padded", "boxes=f:4,5 scores=f:4 iou_threshold=0 max_keep=6"},
    {"points_in_boxes", "points=f:6,3 boxes=f:2,7"},
    {"points_in_boxes_all", "points=f:6,3 boxes=f:2,7"},
    {"radius", "x=f:6,3 y=f:2,3 r=1"},
    {"radius_graph", "x=f:6,3 r=1"},
    {"radius_padded", "x=f:6,3 y=f:2,3 r=1 max_num_neighbors=3"},
    {"roi_align", "input=f:1,2,3,3 boxes=f:1,5 output_size=l:2,2"},
    {"roi_align_rotated", "input=f:1,2,3,3 boxes=f:1,6 output_size=l:2,2"},
    {"roi_point_pool", REGIONS " count=3"},
    {"roi_voxel_pool", REGIONS " shape=l:2,2,2"},
    {"scatter", "values=f:4,2 index=two:4"},
    {"scatter_softmax", "values=f:4,2 index=two:4"},
    {"segment", "values=f:4,2 ptr=ramp:3"},
    {"sparse_conv", "features=f:6,2 weight=f:4,3,2 neighbors=ramp:2,3"},
    {"sparse_neighbors", SITES},
    {"sparse_neighbors_padded", SITES},
    {"sparse_pool", "features=f:6,2 neighbors=ramp:2,3"},
    {"voxel_coords", GRID},
    {"voxel_reduce", "features=f:4,2 coords=two:4,3"},
    {"voxelize", GRID " max_points=2 max_voxels=3"},
    {"voxelize_padded", GRID " max_points=2 max_voxels=3"},
};

enum { kMostElements = 64 };
static float floats[kMostElements];
static int64_t zeros[kMostElements], twos[kMostElements], ramp[kMostElements];

static void check(int holds, const char* text, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s\nlast error: %s\n", line, text, bevops_last_error());
  exit(1);
}

static bevops_tensor dense(void* data, uint8_t code, uint8_t bits, int32_t rank, int64_t* shape) {
  const bevops_tensor tensor = {data, {BEVOPS_CPU, 0}, rank, {code, bits, 1}, shape, NULL, 0};
  return tensor;
}

static size_t bytes_in(const bevops_tensor* tensor) {
  size_t bytes = tensor->dtype.bits / 8;
  for (int axis = 0; axis < tensor->ndim; ++axis) bytes *= (size_t)tensor->shape[axis];
  return bytes;
}

static void set_argument(bevops_call* call, const char* name, const char* value) {
  int64_t numbers[8];
  int32_t count = 0;
  char* next = strchr(value, ':');
  if (next == NULL) {
    OK(bevops_call_set_integer(call, name, atoi(value)));
    return;
  }
  while (*next != 0) numbers[count++] = strtol(next + 1, &next, 10);
  if (value[0] == 'l') {
    OK(bevops_call_set_integers(call, name, numbers, count));
    return;
  }
  int64_t* const integers = value[0] == 'z' ? zeros : value[0] == 't' ? twos : ramp;
  const bevops_tensor tensor = value[0] == 'f' ? dense(floats, BEVOPS_FLOAT, 32, count, numbers)
                                               : dense(integers, BEVOPS_INT, 64, count, numbers);
  OK(bevops_call_set_input(call, name, &tensor));
}

typedef const char* (*NameAt)(const bevops_call*, int32_t);

static int has(const bevops_call* call, NameAt name_at, const char* name) {
  for (int32_t i = 0; name_at(call, i) != NULL; ++i) {
    if (strcmp(name_at(call, i), name) == 0) return 1;
  }
  return 0;
}

/* With those arguments of the operator `forward` that it takes. */
static bevops_call* make_call(const char* name, const char* forward) {
  bevops_call* call = NULL;
  OK(bevops_call_create(name, &call));
  for (size_t i = 0; i < sizeof kArguments / sizeof kArguments[0]; ++i) {
    if (strcmp(kArguments[i][0], forward) != 0) continue;
    char key[32], value[32];
    int length = 0;
    for (const char* rest = kArguments[i][1];
         sscanf(rest, " %31[^=]=%31s%n", key, value, &length) == 2; rest += length) {
      if (has(call, bevops_call_input_name, key) || has(call, bevops_call_option_name, key))
        set_argument(call, key, value);
    }
  }
  return call;
}

/* Into arrays of the library's, and then into the program's own, which must get the same bytes. */
static void run_twice(bevops_call* call) {
  bevops_tensor result;
  void* expected[8];
  void* lent[8];
  int32_t count = 0;
  OK(bevops_call_run(call));
  for (const char* name; (name = bevops_call_output_name(call, count)) != NULL; ++count) {
    OK(bevops_call_get_output(call, name, &result));
    CHECK(count > 0 || bytes_in(&result) > 0);
    expected[count] = memcpy(malloc(bytes_in(&result) + 1), result.data, bytes_in(&result));
    result.data = lent[count] = memset(malloc(bytes_in(&result) + 1), 0x55, bytes_in(&result));
    OK(bevops_call_set_output(call, name, &result));
  }
  OK(bevops_call_run(call));
  while (count-- > 0) {
    OK(bevops_call_get_output(call, bevops_call_output_name(call, count), &result));
    CHECK(result.data == lent[count] &&
          memcmp(result.data, expected[count], bytes_in(&result)) == 0);
    free(expected[count]);
    free(lent[count]);
  }
}

/* A backward operator takes results of its forward one, the first of them as its gradient too. */
static void run_operator(const char* name) {
  char forward_name[64] = {0};
  const char* const suffix = strstr(name, "_backward");
  memcpy(forward_name, name, suffix != NULL ? (size_t)(suffix - name) : strlen(name));
  bevops_call* const forward = make_call(forward_name, forward_name);
  bevops_call* const call = make_call(name, forward_name);
  OK(bevops_call_run(forward));
  const char* output = NULL;
  for (int32_t i = 0; suffix != NULL && (output = bevops_call_output_name(forward, i)) != NULL;
       ++i) {
    bevops_tensor result;
    OK(bevops_call_get_output(forward, output, &result));
    if (i == 0) OK(bevops_call_set_input(call, "grad", &result));
    if (has(call, bevops_call_input_name, output)) OK(bevops_call_set_input(call, output, &result));
  }
  run_twice(call);
  bevops_call_destroy(call);
  bevops_call_destroy(forward);
}

static void run_backwards(void* user, int32_t workers, void (*work)(int32_t, void*), void* task) {
  *(int32_t*)user = workers;
  while (workers-- > 0) work(workers, task);
}

static void check_a_result(void) {
  float numbers[] = {-1, 0, 0, 4, 2, 0, 1, 0, 4, 2, 0};
  int64_t shape[] = {700, 5}, repeated[] = {0, 1};
  bevops_tensor boxes = dense(numbers, BEVOPS_FLOAT, 32, 2, shape), iou;
  int32_t workers = 0;
  bevops_call* call = NULL;
  boxes.strides = repeated;
  OK(bevops_call_create("boxes_overlap_bev", &call));
  boxes.byte_offset = sizeof(float);
  OK(bevops_call_set_input(call, "boxes_a", &boxes));
  boxes.byte_offset = 6 * sizeof(float);
  OK(bevops_call_set_input(call, "boxes_b", &boxes));
  OK(bevops_call_set_choice(call, "mode", "iou"));
  OK(bevops_call_set_threads(call, 3, run_backwards, &workers));
  OK(bevops_call_plan(call, NULL));
  OK(bevops_call_get_output(call, "overlap", &iou));
  CHECK(iou.data == NULL && iou.shape[0] == 700 && iou.shape[1] == 700);
  shape[0] = 600;
  OK(bevops_call_set_input(call, "boxes_b", &boxes));
  OK(bevops_call_run(call));
  OK(bevops_call_get_output(call, "overlap", &iou));
  CHECK(workers == 3 && iou.shape[1] == 600 && ((float*)iou.data)[(700 * 600) - 1] == 0.6F);
  bevops_call_destroy(call);
}

static int fails(bevops_status status, bevops_status expected, const char* words) {
  return status == expected && strstr(bevops_last_error(), words) != NULL;
}

static void check_errors(void) {
  int64_t shape[] = {2, 5};
  bevops_tensor bytes = dense(floats, BEVOPS_INT, 8, 2, shape);
  bevops_call* call = NULL;
  CHECK(fails(bevops_call_create("nms", &call), BEVOPS_VALUE_ERROR, "got nms") && call == NULL);
  CHECK(fails(bevops_call_run(call), BEVOPS_VALUE_ERROR, "null pointer"));
  OK(bevops_call_create("nms_bev", &call));
  CHECK(strstr(bevops_call_schema(call), "iou_threshold") != NULL);
  CHECK(fails(bevops_call_run(call), BEVOPS_TYPE_ERROR, "iou_threshold must be given"));
  CHECK(fails(bevops_call_set_real(call, "iou", 1), BEVOPS_VALUE_ERROR, "iou_threshold, format"));
  CHECK(fails(bevops_call_set_real(call, "max_keep", 0.5), BEVOPS_TYPE_ERROR, "got 0.5"));
  CHECK(fails(bevops_call_set_choice(call, "format", "round"), BEVOPS_VALUE_ERROR, "xywhr"));
  CHECK(fails(bevops_call_set_input(call, "boxes", &bytes), BEVOPS_TYPE_ERROR, "8 bits"));
  CHECK(
      fails(bevops_call_get_output(call, "kept", &bytes), BEVOPS_VALUE_ERROR, "kept exists only"));
  bevops_call_destroy(call);
}

int main(void) {
  int32_t count = 0;
  for (int i = 0; i < kMostElements; ++i) {
    floats[i] = (float)(i * 7 % 11) / 10;
    twos[i] = 2;
    ramp[i] = i;
  }
  while (bevops_operator_name(count) != NULL) run_operator(bevops_operator_name(count++));
  check_a_result();
  check_errors();
  printf("bevops %s ran %d operators\n", bevops_version(), (int)count);
  return 0;
}
