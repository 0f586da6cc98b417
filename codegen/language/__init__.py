"""The op language: text -> Op (parser) -> TypedOp (types) -> Form (lowering)."""
