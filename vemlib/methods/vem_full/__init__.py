"""`vem-full`: the paper's model and Q(u), with a posterior over every weight and priors learnt from the data.

`algorithm` has the iteration, `laplace` the posterior, `priors` MacKay's update of the priors, `censoring` the
treatment of targets at a limit, `skip_network` the network, and `settings` every tuned constant.

Symbols: T points, N inputs, P weights θ, the Jacobian J, the prior precision matrix A, the output g of the noise
network, and the log precision u of the noise. E_t is the *energy* of point t in the log likelihood κ u − E exp(u).
"""
