# A function of your own, named by algo.policy: a baseline, whose run only evaluates.
name: scripted
