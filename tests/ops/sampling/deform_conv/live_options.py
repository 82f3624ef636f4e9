# The result keeps its size, which the offsets fix.
COUNTS = {"deform_conv2d": lambda n: {"padding": n // 4, "dilation": n // 4}}
