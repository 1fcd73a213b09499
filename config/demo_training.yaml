# The settings of the shipped demo model, which `make demo-model` rebuilds.
# Its encoders are tiny and start from scratch, so it holds nothing but the simulation.
note: The demo model knows only the simulation. Train your own before any real dive.
image: {encoder: test_resnet, pretrained: false, size_px: 64, steps: 1500, learning_rate: 0.002}
audio: {encoder: test_resnet, pretrained: false, low_hz: 50, bands: 48, columns: 64, window_s: 0.032, steps: 800, learning_rate: 0.002}
mixrbm: {hidden: 48, features: 32}
