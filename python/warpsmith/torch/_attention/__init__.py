"""Attention on our kernels.

`call` describes one launch whatever its sizes, and `launch` runs it. The compiler back end shares those two. The rest
is `scaled_dot_product_attention`: `lowering` brings its arguments into four dimensions, `choice` decides between our
kernel and `stock`, `eager` runs a call at once, and `operators` is what a compiler sees.
"""
