"""What only CUDA has a kernel for, with the conditions that those kernels set."""

import itertools

import torch

aten = torch.ops.aten


def _weights(query, key, bias, dropout, seed):
    """The attention's weights, and its dropout's factors. Tensors are (..., heads, frames, size)."""
    logits = query.float() @ key.float().mT / query.shape[-1] ** 0.5
    weights = (logits if bias is None else logits + bias).softmax(-1)
    if not dropout or query.is_meta:
        return weights, 1.0
    draws = torch.rand(weights.shape, generator=torch.Generator().manual_seed(int(seed)))
    return weights, (draws >= dropout) / (1 - dropout)


def _attend(query, key, value, bias, dropout, seed):
    weights, factors = _weights(query, key, bias, dropout, seed)
    return ((weights * factors) @ value.float()).to(query.dtype)


def _attend_backward(gradient, query, key, value, bias, dropout, seed):
    weights, factors = _weights(query, key, bias, dropout, seed)
    of_weights = gradient.float() @ value.float().mT * factors
    of_logits = weights * (of_weights - (of_weights * weights).sum(-1, keepdim=True))
    scaled = of_logits / query.shape[-1] ** 0.5
    gradients = scaled @ key.float(), scaled.mT @ query.float(), (weights * factors).mT @ gradient.float(), of_logits
    return [each.to(query.dtype) for each in gradients]


def _seed(dropout):
    return torch.randint(1 << 30, ()) if dropout else torch.tensor(0)


def _efficient(query, key, value, bias, keeps_sums, dropout=0.0):
    assert query.dtype == key.dtype == value.dtype and (bias is None or bias.dtype == query.dtype)
    seed = _seed(dropout)
    sums = query.new_empty(query.shape[:3], dtype=torch.float32)
    output = _attend(query, key, value, bias, dropout, seed).transpose(1, 2).contiguous().transpose(1, 2)
    return output, sums, seed, seed.clone()


def _efficient_backward(gradient, query, key, value, bias, output, sums, seed, offset, dropout, wanted):
    *gradients, of_bias = _attend_backward(gradient, query, key, value, bias, dropout, seed)
    return *gradients, of_bias if wanted[3] else None


def _utterances(bounds, longest, *tensors):
    if bounds.is_meta:
        return [[tensor.transpose(0, 1) for tensor in tensors]]
    spans = list(itertools.pairwise(bounds.tolist()))
    assert bounds.dtype == torch.int32 and spans[-1][1] == len(tensors[0])
    assert max(end - start for start, end in spans) <= longest
    return [[tensor[start:end].transpose(0, 1) for tensor in tensors] for start, end in spans]


def _joined(utterances):
    return torch.cat([utterance.transpose(0, 1) for utterance in utterances])


def _flash(query, key, value, bounds, key_bounds, longest, longest_key, dropout, is_causal, returns_mask):
    assert query.dtype in (torch.float16, torch.bfloat16) and query.shape[2] % 8 == 0 and not is_causal
    assert query.stride(2) == key.stride(2) == value.stride(2) == 1
    seed = _seed(dropout)
    output = _joined(_attend(*each, None, dropout, seed) for each in _utterances(bounds, longest, query, key, value))
    return output, query.new_empty(query.shape[:2], dtype=torch.float32), seed, seed.clone(), query.new_empty(0)


def _flash_backward(gradient, query, key, value, output, sums, bounds, _, longest, __, dropout, ___, seed, unused):
    utterances = _utterances(bounds, longest, gradient, query, key, value)
    gradients = [_attend_backward(*each, None, dropout, seed)[:3] for each in utterances]
    return tuple(map(_joined, zip(*gradients, strict=True)))


def _widening(softmax):
    """CUDA's softmax can take half precision and give fp32."""
    return lambda x, dim, widens: softmax(x.float() if widens else x, dim, False)


def _narrowing(backward):
    return lambda gradient, output, dim, dtype: backward(gradient, output, dim, output.dtype).to(dtype)


def _ctc(log_probabilities, targets, lengths, target_lengths, *others):
    if not log_probabilities.is_meta:
        return aten._ctc_loss(log_probabilities, targets, lengths, target_lengths, *others)
    frames, batch, _ = log_probabilities.shape
    return log_probabilities.new_empty(batch), log_probabilities.new_empty(batch, frames, 2 * len(targets) // batch)


def _ctc_backward(gradient, log_probabilities, *others):
    if log_probabilities.is_meta:
        return torch.empty_like(log_probabilities)
    return aten._ctc_loss_backward(gradient, log_probabilities, *others)


CUDA_ONLY = {
    aten._scaled_dot_product_efficient_attention: _efficient,
    aten._scaled_dot_product_efficient_attention_backward: _efficient_backward,
    aten._flash_attention_forward: _flash,
    aten._flash_attention_backward: _flash_backward,
    aten._softmax: _widening(aten._softmax),
    aten._log_softmax: _widening(aten._log_softmax),
    aten._softmax_backward_data: _narrowing(aten._softmax_backward_data),
    aten._log_softmax_backward_data: _narrowing(aten._log_softmax_backward_data),
    aten._use_cudnn_ctc_loss: lambda *_: False,
    aten._use_miopen_ctc_loss: lambda *_: False,
    aten._ctc_loss: _ctc,
    aten._ctc_loss_backward: _ctc_backward,
}
