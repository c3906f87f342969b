"""Every constant of the committee that was tuned by experiment, with its reason. Data are in standard units."""

# Transforms of the target
BOX_COX_POWERS = (0.5, 0.0)  # √y and log y
MIN_TARGET_RATIO = 1.5  # of the largest target to the smallest. Below it, the logarithm is almost linear.
OFFSET_QUANTILE = 0.25  # of the positive targets: the offset that is added to y if there are zeros
EXTRAPOLATION_FACTOR = 4.0  # a transform is linear from this factor beyond the range of the data
OUTLIER_DISTANCE_RATIO = 10  # an outlier is this many times further from the median than the next target
MAX_OUTLIER_FRACTION = 0.02
# Predictions get a lower limit of 0 if no target is negative, the skewness exceeds MIN_NONNEGATIVE_SKEWNESS, and
# either it exceeds MIN_SKEWNESS_Z_SCORE standard errors or the √y and log y members have MIN_BOX_COX_WEIGHT.
MIN_NONNEGATIVE_SKEWNESS = 0.5
MIN_SKEWNESS_Z_SCORE = 2
MIN_BOX_COX_WEIGHT = 0.8
# If the RMS of the robustly standardised targets is in this range, a variant treats the extremes as signal.
MIN_EXTREME_RMS = 1.5  # below it, the variant would not differ
MAX_EXTREME_RMS = 1e3  # above it, the extremes are errors

# Transforms of the inputs
SKEWNESS_THRESHOLD = 0.75  # above it, a non-negative input is also log-transformed, and so is any target
LOG_SCALE_QUANTILE = 0.05  # of an input's positive values: below it the transform is linear, so 0 is allowed

# Basis functions
NOISE_PRIOR_PRECISION = (
    4.0  # initially, against 1 for the mean: the data carry less information about the noise
)
MEAN_SIGMOID_COUNTS = (
    4,
    16,
    100,
)  # the sizes of the mean's sigmoid bases along each input, from coarse to fine
NOISE_SIGMOID_COUNTS = (4, 16)  # the same for the noise
PEAK_UNIT_COUNT = 4  # hidden units that are initialised at the extreme targets: two for each side of a peak
MAX_FINE_NOISE_INPUT_COUNT = 2  # with more inputs, the noise has only the coarsest sigmoid basis
MAX_SIGMOID_COUNT = 120  # at one resolution, summed over all inputs
MAX_SIGMOID_COST = 2e7  # T × that count², which is the cost of an iteration
MIN_REFINEMENT_RATIO = 1.5  # a basis with fewer times the sigmoids of the previous one adds nothing
ROUGHNESS_EXPONENT = (
    1.5  # a basis's initial precision is its size to this power, which favours smooth functions
)
MIN_PERIODIC_VALUE_COUNT = 20  # distinct values of an input: with fewer, sigmoids fit equally well
MIN_CYCLE_COUNT = 3  # for the same reason
MIN_PERIOD_EVIDENCE = 6  # nats: white noise then gives a false period about once in a few hundred inputs
PERIODOGRAM_NEIGHBOUR_COUNT = 12  # independent frequencies on either side of a peak
HARMONICS = (1, 2, 3)  # enough for an asymmetric seasonal pattern
MIN_INPUT_EVIDENCE = 8  # χ² above the 2 log N that the best of N irrelevant inputs reaches by chance
MAX_RELEVANT_INPUT_FRACTION = 0.25  # with more relevant inputs, dropping the others gains too little

# Model selection
SCORE_MARGIN = 0.1  # nats per point: a target transform that is further below the best gets no network
MIN_WEIGHT_FOR_RESTARTS = 0.5  # if the first networks have less weight, further restarts would not be used
INITIAL_NETWORK_COUNT = 2  # a single network often ends in a poor local optimum

# Stacking
MIN_LEVERAGE_COMPLEMENT = 1e-3  # the lower bound of 1 − leverage, for a point that alone determines a weight
MIN_BIN_WIDTH = 1e-6  # a target is scored by the probability of a bin around it, so that atoms are comparable
BACKGROUND_DENSITY = (
    3e-4  # added to every member's density, so that a gross outlier does not affect the weights
)
OPTIMISM_PENALTY = (
    1.0  # nats per effective parameter, because the prior was learnt from the left-out point too
)
DIRICHLET_PSEUDO_COUNT = 4.0  # divided among the members by score, to stabilise the weights of a small sample
SOFTMAX_TEMPERATURE = 10.0  # nats of total score for each factor e in that division
LINEAR_MODEL_LOG_ODDS = 1.0  # in favour of a linear member, which decides when the data cannot
STACKING_ITERATIONS = 60
MIN_MEMBER_WEIGHT = 0.02  # a member below it is dropped: it would only cost time and perturb the mean
QUADRATURE_NODE_COUNT = 10  # Gauss–Hermite nodes for each member's u

# The shape of the noise
MAX_NOISE_COMPONENT_COUNT = 5
MIN_COMPONENT_ROW_COUNT = 3  # fewer extreme residuals of a similar size are errors, and not part of the noise
SIMILAR_RESIDUAL_RATIO = 3
MIN_OUTLIER_Z_SCORE = 6
MIN_COMPONENT_STD = 0.05  # relative to the noise level, so that no component collapses on tied residuals
MIXTURE_REGRESSION_ITERATIONS = 30
MIN_MIXTURE_GAIN = 4  # nats in total. A smaller gain over the member's own noise does not repay the cost.

# Groups of rows
GROUP_SIGNIFICANCE_LEVEL = 0.01
MAX_COINCIDENCE_PROBABILITY = 0.05  # that a new group has the same inputs as a training group
MIN_DUPLICATE_CORRELATION = 0.999  # above it, a group's rows are copies, and say nothing about a new row

# Memory
INPUT_COPY_COUNT = 6  # copies of x in one member's run: with logarithms, and as the features of two networks
MAX_PARALLEL_ROW_COUNT = 100_000  # by default, because each thread needs about 0.6 kB per row
