"""The control loop of `env.run()`, and motions."""
