"""The compiled pass behind the memoryless bounds."""

import numpy as np

from mnemogym.theory.arrays import Array
from mnemogym.theory.jit import compiled, inlined
from mnemogym.theory.pomdp.tables import Rows


@inlined
def _best_corner(corners: Array, o: int, q: Array, t: int, s: int) -> tuple[int, float]:
    best, best_value = 0, -np.inf
    for corner in range(corners.shape[1]):
        value = 0.0
        for a in range(corners.shape[2]):
            value += corners[o, corner, a] * q[t, s, a]
        if value > best_value:
            best, best_value = corner, value
    return best, best_value


@compiled
def relaxed_return(
    moves: Rows, observations: Array, rewards: Array, corners: Array, horizon: int
) -> tuple[float, Array, Array, Array]:
    """The best return when, on seeing o, the agent acts by one of the distributions `corners[o]`.

    It may choose among them [O, V, A] knowing the state and the step, so this bounds every
    memoryless policy that mixes them. With one corner, it is that policy's return. The first
    action follows no observation, and is the best one.

    Also returns, summed over the visits to each observation: the action values [O, A], which are
    the policy gradient; the values of the corners chosen [O]; and the visits [O].
    """
    actions, states, signals = observations.shape
    offsets, columns, chances = moves
    q = np.zeros((horizon, states, actions))
    arriving = np.zeros((actions, states))
    for t in range(horizon - 1, -1, -1):
        for a in range(actions):
            for s in range(states):
                value = rewards[a, s]
                for k in range(offsets[a * states + s], offsets[a * states + s + 1]):
                    value += chances[k] * arriving[a, columns[k]]
                q[t, s, a] = value
        arriving[:] = 0
        for s in range(states):
            for o in range(signals):
                value = _best_corner(corners, o, q, t, s)[1]
                for a in range(actions):
                    arriving[a, s] += observations[a, s, o] * value

    first = np.zeros(actions)
    starts = range(offsets[-2], offsets[-1])
    for k in starts:
        for a in range(actions):
            first[a] += chances[k] * q[0, columns[k], a]
    acting, opening = np.zeros((actions, states)), first.argmax()
    for k in starts:
        acting[opening, columns[k]] = chances[k]

    gradient, chosen, visits = np.zeros((signals, actions)), np.zeros(signals), np.zeros(signals)
    for t in range(1, horizon):
        arriving[:] = 0
        for a in range(actions):
            for s in range(states):
                for k in range(offsets[a * states + s], offsets[a * states + s + 1]):
                    arriving[a, columns[k]] += acting[a, s] * chances[k]
        acting[:] = 0
        for s in range(states):
            for o in range(signals):
                chance = 0.0
                for a in range(actions):
                    chance += arriving[a, s] * observations[a, s, o]
                if chance > 0:
                    corner, value = _best_corner(corners, o, q, t, s)
                    chosen[o] += chance * value
                    visits[o] += chance
                    for a in range(actions):
                        acting[a, s] += chance * corners[o, corner, a]
                        gradient[o, a] += chance * q[t, s, a]
    return first[opening], gradient, chosen, visits
