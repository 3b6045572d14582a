"""The model stage: one learner for each output, on the scalings that suit it (Wu, section 4.3)."""
