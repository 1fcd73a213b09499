# A first look in about a minute: the encoders keep their published weights, and photos are small.
image: {steps: 0, size_px: 96}
audio: {bands: 48, columns: 48}
mixrbm: {steps: 500}
