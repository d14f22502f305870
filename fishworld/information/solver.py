"""The compiled solver of the maximum-entropy update (Eqs. 19-21).

The posterior is the prior times exp(multiplier @ topics), normalised. The right multiplier is the
minimum of a convex function, the *dual*, which damped Newton steps find. They work on orthonormal
topics (see `basis`) and in log-probabilities. `size` is the number of situations that are still
possible, and `rank` the number of independent topics.

A step that lowers the weight of every situation proves the data infeasible. One that raises none
proves that they lie on a face of the feasible set, and the solver starts again on that face.
"""

import numpy as np

from fishworld.information.basis import AGREEMENT, DISAGREEMENT, measure_topics, orthonormalise
from fishworld.information.workspace import (
    BOUNDARY,
    CONTRADICTORY,
    INFEASIBLE,
    NOT_CONVERGED,
    OK,
    Basis,
    Newton,
    Update,
    Workspace,
)
from fishworld.kernels.compiler import inline, kernel
from fishworld.kernels.vectors import (
    Floats,
    Integers,
    add_multiple,
    copy,
    dot,
    exponentiate,
    extremes,
    fill,
    rescale,
    softmax,
    total,
    weighted_dot,
)

_MAX_STEPS = 500
_PATIENCE = 100  # After this many steps, rounding is what keeps the residual up.
_MAX_HALVINGS = 60
_MAX_RETREATS = 10
_SETTLED = 1e-6  # Convergence is quadratic: a last step this small leaves an error of 1e-12.
_FLAT = 1e-12
_OFF_FACE = 1e-3  # With _FLAT, proves that a dropped situation has probability below 1e-9.
_MAX_LOG_WEIGHT = 1.0  # No step may raise a situation's log-probability above this.
_LEAST_VARIANCE = 1e-28
_SLACK = 1e-12  # Data so little outside the feasible set are on it, but for their rounding.


@inline
def _measure_residual(basis: Basis, newton: Newton, rank: int, size: int) -> float:
    """Fill in the residual and the centred rows. Returns the largest residual."""
    largest = 0.0
    for row in range(rank):
        mean = dot(newton.belief[:size], basis.rows[row])
        newton.residual[row] = mean - basis.targets[row]
        largest = max(largest, abs(newton.residual[row]))
        for place in range(size):
            newton.deviations[row, place] = basis.rows[row, place] - mean
    return largest


@inline
def _find_step(newton: Newton, rank: int, size: int) -> float:
    """Solve `covariance @ step = -residual`, and fill `slopes`. Returns `-step @ residual`.

    Gram-Schmidt under the belief resolves variances that forming the covariance would round away.
    """
    factor = newton.factor
    step = newton.step
    deviations = newton.deviations
    belief = newton.belief[:size]
    slopes = newton.slopes[:size]
    decrement = 0.0
    fill(slopes, 0.0)
    for row in range(rank):
        own = deviations[row, :size]
        rest = -newton.residual[row]
        for earlier in range(row):
            covariance = weighted_dot(belief, own, deviations[earlier])
            factor[row, earlier] = covariance / factor[earlier, earlier]
            add_multiple(own, -factor[row, earlier], deviations[earlier])
            rest -= covariance * step[earlier]
        factor[row, row] = weighted_dot(belief, own, own) + _LEAST_VARIANCE
        step[row] = rest / factor[row, row]
        decrement += rest * step[row]
        add_multiple(slopes, step[row], own)
    # Back-substitution turns the step for the orthogonal rows into one for the basis's own.
    for row in range(rank - 1, -1, -1):
        for later in range(row + 1, rank):
            step[row] -= factor[later, row] * step[later]
    return decrement


@inline
def _take_step(newton: Newton, rank: int, size: int, decrement: float) -> float:
    """Halve the step until it lowers the dual enough. Returns the change, or NaN if none does."""
    belief = newton.belief[:size]
    log_belief = newton.log_belief[:size]
    log_trial = newton.log_trial[:size]
    slopes = newton.slopes
    length = 1.0
    for place in range(size):  # The quadratic model cannot see unlikely situations coming up.
        room = _MAX_LOG_WEIGHT - log_belief[place]
        if length * slopes[place] > room:
            length = room / slopes[place]
    for _ in range(_MAX_HALVINGS):
        for place in range(size):
            log_trial[place] = log_belief[place] + length * slopes[place]
        exponentiate(log_trial, belief)
        mass = total(belief)
        log_mass = np.log(mass)
        if log_mass <= 0.9 * length * decrement + 4e-15:
            for place in range(size):
                belief[place] *= 1.0 / mass
                log_belief[place] = log_trial[place] - log_mass
            add_multiple(newton.multiplier[:rank], length, newton.step)
            return float(log_mass - length * decrement)
        length *= 0.5
    return np.nan


@inline
def _doubt_along(direction: Floats, doubts: Floats, rank: int) -> float:
    """The most that the rows' rounding can add up to along a direction."""
    doubt = 0.0
    for row in range(rank):
        doubt += abs(direction[row]) * doubts[row]
    return doubt


@kernel
def _minimise_dual(basis: Basis, newton: Newton, rank: int, size: int) -> int:
    """Tilt `newton.belief` until it meets the targets. BOUNDARY leaves its proof in `slopes`."""
    slopes = newton.slopes[:size]
    # The dual's minimum is -KL(posterior, prior), which is at least the smallest log-prior.
    headroom = 1.0 - extremes(newton.log_belief[:size])[0]
    fill(newton.multiplier, 0.0)
    for count in range(_MAX_STEPS):
        residual = _measure_residual(basis, newton, rank, size)
        if residual < (1e-14 if count < _PATIENCE else AGREEMENT):
            return OK
        decrement = _find_step(newton, rank, size)
        lowest, highest = extremes(slopes)
        beyond_data = highest - decrement  # How far the step's best situation passes the data.
        if beyond_data < -_doubt_along(newton.step, basis.doubts, rank):
            return INFEASIBLE
        flat = max(_FLAT * (highest - lowest), _doubt_along(newton.step, basis.blurs, rank))
        if beyond_data < flat and highest - lowest > _SETTLED:
            return BOUNDARY

        headroom += _take_step(newton, rank, size, decrement)
        if np.isnan(headroom):
            return OK if residual < AGREEMENT else NOT_CONVERGED
        if highest - lowest <= _SETTLED:
            return OK
        if headroom < -_doubt_along(newton.multiplier, basis.doubts, rank):
            return INFEASIBLE
    return NOT_CONVERGED


@inline
def _keep_face(support: Integers, slopes: Floats) -> int:
    """Drop the situations that the step rules out. Returns how many are left."""
    lowest, highest = extremes(slopes)
    size = 0
    for place in range(len(slopes)):
        if highest - slopes[place] <= _OFF_FACE * (highest - lowest):
            support[size] = support[place]
            size += 1
    return size


@inline
def _find_support(log_prior: Floats, support: Integers) -> int:
    """List the situations that the prior allows. Returns how many there are."""
    size = 0
    for situation in range(len(log_prior)):
        if log_prior[situation] > -np.inf:
            support[size] = situation
            size += 1
    return size


@inline
def _meets_data(topics: Floats, data: Floats, size: int, basis: Basis, belief: Floats) -> bool:
    """Whether a belief has the expectations that were claimed for the user's own topics."""
    for topic in range(len(topics)):
        miss = 0.0
        for place in range(size):
            miss += belief[place] * (topics[topic, basis.support[place]] - data[topic])
        if abs(miss) * basis.scales[topic] > 10 * AGREEMENT + 32 * basis.noises[topic]:
            return False
    return True


@kernel
def solve(log_prior: Floats, topics: Floats, data: Floats, work: Workspace) -> tuple[int, int]:
    """Update the prior so that `topics` have expectations `data`. Returns status and rank.

    Nearly every problem takes one pass of the loop. Three flags say how a further pass differs:
    `on_face` has dropped situations that the data rule out, `coarse` ignores topics that are
    mostly rounding, and `nudged` moves the data a hair towards the centre.
    """
    basis = work.basis
    newton = work.newton
    support = basis.support
    size = _find_support(log_prior, support)
    measure_topics(topics, data, size, basis)

    on_face = nudged = coarse = False
    while True:
        is_first_pass = not (on_face or coarse)
        slack = _SLACK if is_first_pass else AGREEMENT
        rank = orthonormalise(topics, data, size, slack, coarse, basis)
        outcome = CONTRADICTORY
        if rank != DISAGREEMENT:
            if nudged:
                rescale(basis.targets, 1.0 - max(AGREEMENT, 8 * basis.rounding), 0.0)
            # Blurs are bounds, and may have made a face of what was none.
            if coarse:
                rescale(basis.blurs, 0.0 if nudged else 0.1, 0.0)
            for _ in range(_MAX_RETREATS if nudged else 1):
                for place in range(size):
                    newton.log_belief[place] = log_prior[support[place]]
                softmax(newton.log_belief[:size], newton.belief[:size])
                outcome = _minimise_dual(basis, newton, rank, size)
                if outcome != BOUNDARY:
                    break
                for row in range(rank):  # Back from the face, by less than the rounding.
                    basis.targets[row] -= 0.1 * np.sign(newton.step[row]) * basis.doubts[row]

        if outcome == OK and (
            is_first_pass or _meets_data(topics, data, size, basis, newton.belief)
        ):
            break
        is_refuted = is_first_pass and outcome in (INFEASIBLE, CONTRADICTORY)
        face = _keep_face(support, newton.slopes[:size]) if outcome == BOUNDARY else 0
        if 0 < face < size and not nudged:
            on_face = True
            size = face
        elif not nudged and not is_refuted:
            # Within rounding of several faces at once, the right one cannot be told. Start again
            # without the topics that are mostly rounding, and then with the data a hair nearer
            # the centre, which makes them interior if they were feasible at all.
            nudged = coarse
            coarse = True
            on_face = False
            size = _find_support(log_prior, support)
        else:
            return (NOT_CONVERGED if outcome <= BOUNDARY else outcome), 0

    fill(work.posterior, 0.0)
    fill(work.log_posterior, -np.inf)
    for place in range(size):
        work.posterior[support[place]] = newton.belief[place]
        work.log_posterior[support[place]] = newton.log_belief[place]
    return (BOUNDARY if on_face else OK), rank


@inline
def _write_multiplier(work: Workspace, rank: int, multiplier: Floats) -> None:
    """Turn the multiplier of the orthonormal rows into that of the user's topics."""
    for row in range(rank):
        add_multiple(multiplier, work.newton.multiplier[row], work.basis.recipes[row])
    for topic in range(len(multiplier)):
        multiplier[topic] *= work.basis.scales[topic]


@inline
def _information_gain(work: Workspace, log_prior: Floats) -> float:
    """KL(posterior‖prior)."""
    gain = 0.0
    for situation, probability in enumerate(work.posterior):
        if probability > 0:
            gain += probability * (work.log_posterior[situation] - log_prior[situation])
    return gain


@kernel
def solve_batch(
    log_priors: Floats, topics: Floats, data: Floats, work: Workspace, out: Update
) -> None:
    """Solve one problem a row. Priors or topics with a single row are shared by all."""
    for problem in range(len(data)):
        log_prior = log_priors[min(problem, len(log_priors) - 1)]
        its_topics = topics[min(problem, len(topics) - 1)]
        status, rank = solve(log_prior, its_topics, data[problem], work)
        if status > BOUNDARY:
            fill(work.posterior, np.nan)
            fill(work.log_posterior, np.nan)
        copy(work.posterior, out.posterior[problem])
        copy(work.log_posterior, out.log_posterior[problem])
        multiplier = out.multiplier[problem]
        fill(multiplier, 0.0 if status == OK else np.nan)
        _write_multiplier(work, rank, multiplier)
        gain = _information_gain(work, log_prior)
        out.log_partition[problem] = dot(multiplier, data[problem]) - gain
        out.status[problem] = status
