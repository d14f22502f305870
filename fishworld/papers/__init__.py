"""The figures of our two source papers, and a few of our own, for `fishworld reproduce`.

Each figure is a module with the four functions of `experiment.Experiment`. `reproduce.py` runs
them. A number in brackets, such as (5.6), is a paragraph of the paper on digested information.
"""
