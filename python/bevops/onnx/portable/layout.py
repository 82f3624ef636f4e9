"""`la_preprocess`."""

from bevops.onnx.portable.graph import Size, Value


def la_preprocess(
    query: Value, key: Value, value: Value, align_len: Size, dtype: str
) -> tuple[Value, ...]:
    def prepared(tokens: Value) -> Value:
        length = tokens.shape[1]
        spare = (length + align_len - 1) // align_len * align_len - length
        pads = tokens.graph.sizes(0, 0, 0, 0, 0, 0, spare, 0)
        return tokens.transpose(0, 2, 1, 3).apply("Pad", pads).to(dtype)

    return prepared(query), prepared(key), prepared(value)
