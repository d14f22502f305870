"""The fish layer: one compiled driver for every world that is written as `grid.rules.Rules`."""
