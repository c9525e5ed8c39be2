"""The hybrid system's cepstra. The dither keeps digital silence from making a Gaussian of its own.

They are those of steps/make_mfcc.sh, with conf/mfcc.conf and conf/mfcc_hires.conf.
"""

from lebench.frontend.spec import Frontend

MFCC = Frontend("mfcc", {"use_energy": False, "dither": 1.0})
HIRES = Frontend("mfcc", MFCC.options | {"num_mel_bins": 40, "num_ceps": 40, "low_freq": 20, "high_freq": -400})
