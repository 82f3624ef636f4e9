from tests.ops.sampling.geometric_kernel_attention.live_options import levels

LISTS = {
    "deformable_aggregation": lambda n: {key: [rows, rows] for key, rows in levels(n).items()},
    "ms_deform_attn": levels,
}
