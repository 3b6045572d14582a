"""Every stage, learner, format and result, through every interface and at every size."""
