// The operators on feature maps and tokens. A new one is a line here.
BEVOPS_OPERATOR(geometric_kernel_attention)
BEVOPS_OPERATOR(geometric_kernel_attention_backward)
BEVOPS_OPERATOR(grid_sample)
BEVOPS_OPERATOR(grid_sample_backward)
BEVOPS_OPERATOR(la_preprocess)
