SHELL := bash
ACTIVATE := source tools/activate.sh &&

# Nothing that runs here needs the network's other machines, or sends telemetry.
export ROS_AUTOMATIC_DISCOVERY_RANGE := LOCALHOST
export ORT_DISABLE_TELEMETRY := 1
ifeq ($(ROS_DISTRO),humble)
export ROS_LOCALHOST_ONLY := 1
endif

.PHONY: setup demo test test-versions test-gpu bench soak docs demo-model

setup:
	MAKEFLAGS= tools/setup.sh cpu,tools,train,dev

demo:
	tools/setup.sh cpu,tools
	$(ACTIVATE) avf demo --out demo --overwrite $$([ -d install ] && echo --live)

# The older libraries are tried while the newest are being installed.
test:
	$(MAKE) --jobs 2 --output-sync setup test-versions
	$(ACTIVATE) ruff check . && ruff format --check . && mypy && lint-imports
	$(ACTIVATE) OMP_NUM_THREADS=1 python -m pytest --numprocesses 2 --dist loadgroup

test-versions:
	tools/test_versions.sh

# On the vehicle, with the Python that runs the nodes: make test-gpu MODEL=folder
test-gpu:
	MODEL=$(MODEL) python3 -m pytest --noconftest -m gpu test/models/test_devices.py
	python3 -m benchmarks.devices $(or $(MODEL),avf_ros/demo_model)

soak: setup
	$(ACTIVATE) python -m benchmarks.soak

docs: setup
	$(ACTIVATE) python tools/reference.py > docs/reference.md

bench:
	tools/setup.sh cpu,tools,train,dev,bench
	$(ACTIVATE) env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE python -m benchmarks

demo-model: setup
	rm -rf build/demo-model
	$(ACTIVATE) avf simulate --out build/demo-model --seed 0 --rows 8000
	$(ACTIVATE) cd build/demo-model && avf train train.csv --bathymetry bathymetry.tif \
	  --config ../../config/demo_training.yaml --out model
	rm -rf avf_ros/demo_model
	mv build/demo-model/model avf_ros/demo_model
