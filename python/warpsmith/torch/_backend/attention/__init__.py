"""Gives attention to our kernels, in the graph that still holds both the forward and the backward pass.

`fused` reads ATen's fused operators. `grouping` finds K and V before they were repeated, and `layouts` the buffers that
results are copied into, from which `work` describes our launch. `trial` checks and times that, and `rewrite` puts it
in the graph. `spelling` comes before all of these: it turns products and a softmax into a fused operator.
"""
