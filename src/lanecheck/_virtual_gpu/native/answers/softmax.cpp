// Softmax, log-softmax and the loss that follows them.
#include "answers.h"

#include <ATen/core/Reduction.h>

namespace lanecheck {
namespace {

bool is_long(const Tensor &x, int64_t dim) {
    return x.dim() && x.numel() && x.size(dim) > LONGEST_SUM_IN_TURN;
}

int64_t dims_from(const Tensor &x, int64_t dim) {
    return x.dim() - c10::maybe_wrap_dim(dim, x.dim());
}

// `sum` adds in a cascade, which is as accurate as a tree.
Tensor long_softmax(const Tensor &x, int64_t dim, bool is_log) {
    if (is_log) {
        Tensor shifted = x.contiguous().sub(x.amax(dim, true));
        return shifted.sub_(shifted.exp().sum(dim, true).log_());
    }
    Tensor terms = x.softmax(dim); // in the right proportions
    return terms.div_(terms.sum(dim, true));
}

Formula softmax(bool is_log) {
    return [=](const Call &call) {
        int64_t dim = call[1].toInt();
        bool half_to_float = call[2].toBool();
        TORCH_CHECK(!half_to_float || call.dtype(0) == at::kHalf,
                    "conversion is supported for Half type only");
        return by_rows(call, dims_from(call.tensor(0), dim), [&](const Call &rows) {
            Stack wide = widened({rows[0], dim, false});
            Stack result = is_long(rows.tensor(0), dim)
                               ? Stack{long_softmax(wide[0].toTensor(), dim, is_log)}
                               : on_cpu({call.op, wide});
            return half_to_float ? result : rounded(std::move(result), call.dtype(0));
        });
    };
}

// In 16 bits, the CPU's softmax rounds once, and its result is too coarse to show what is lost.
bool is_long_or_widens(const Call &call) {
    return call[2].toBool() || (first_is_wide(call) && is_long(call.tensor(0), call[1].toInt()));
}

const bool softmaxes = rule({"_softmax"}, is_long_or_widens, softmax(false));

const bool log_softmaxes = rule(
    {"_log_softmax"},
    [](const Call &call) { return first_is_16_bit(call) || is_long_or_widens(call); },
    softmax(true));

// ---- Their gradients ----

// With `half_to_float`, the gradient and the output are in fp32.
bool is_for_a_16_bit_input(const Call &call) {
    return is_16_bit(call[3].toScalarType()) && has_one_dtype(call);
}

// The product with the output is an op of its own, and is rounded.
const bool softmax_gradient =
    rule({"_softmax_backward_data"}, is_for_a_16_bit_input, [](const Call &call) {
        int64_t dim = call[2].toInt();
        return by_rows(call, dims_from(call.tensor(0), dim), [&](const Call &rows) {
            Tensor product = converted(rows.tensor(0).mul(rows.tensor(1)), at::kFloat).contiguous();
            Tensor output = converted(rows.tensor(1), at::kFloat);
            product.addcmul_(output, product.sum(dim, true), -1);
            return rounded({product}, call[3].toScalarType());
        });
    });

const bool log_softmax_gradient =
    rule({"_log_softmax_backward_data"}, is_for_a_16_bit_input, [](const Call &call) {
        return by_rows(call, dims_from(call.tensor(0), call[2].toInt()), [&](const Call &rows) {
            Stack wide = widened({rows[0], rows[1], rows[2], at::kFloat});
            return rounded(on_cpu({call.op, wide}), call[3].toScalarType());
        });
    });

// ---- The negative log-likelihood ----

// Of a large input, only the chosen elements are widened. Each one's product with its weight is
// rounded.
Stack reduced_loss(const Call &call) {
    if (call.tensor(0).numel() <= LONGEST_SUM_IN_TURN && !is_given(call[2]))
        return in_fp32(call);
    auto total_for = [&](const Tensor &input) {
        Stack unreduced{input, call[1], call[2], int64_t(at::Reduction::None), call[4]};
        return on_cpu({call.op, unreduced})[0].toTensor().sum(at::kFloat);
    };
    const Tensor &input = call.tensor(0);
    Tensor loss = total_for(input), weight = total_for(input.new_full({}, -1).expand_as(input));
    bool is_mean = call[3].toInt() == at::Reduction::Mean;
    return rounded({is_mean ? loss.div(weight) : loss, weight}, call.dtype(0));
}

const bool likelihoods = rule(
    {"nll_loss_forward", "nll_loss2d_forward"},
    [](const Call &call) {
        return first_is_16_bit(call) && call[3].toInt() != at::Reduction::None;
    },
    reduced_loss);

} // namespace
} // namespace lanecheck
