# Runs real models and libraries on bevops. It needs micromamba, or CONDA=mamba or CONDA=conda.
#   .venv-lite      the clients, without a compiled operator library
#   .venv-compiled  the real spconv and torchvision, and conda-forge's mmcv, torch_cluster and torch_scatter
CONDA ?= micromamba
LITE := .venv-lite/bin/python
COMPILED := .venv-compiled/bin/python
MODELS_PIP := -m pip install --quiet --root-user-action ignore
MODELS_ARGS = $(if $(SWEEP),--sweep $(SWEEP))
# The last PyTorch Geometric that calls torch_cluster, kept apart so that both environments see it.
OLD_PYG := build/models/pyg-2.7
WITH_OLD_PYG := PYTHONPATH=$(CURDIR)/$(OLD_PYG)
# The Python code of the oldest mmcv that is served, which BEVFormer and MapTR pin.
OLD_MMCV := build/models/mmcv-1.4

.PHONY: test-models time-models

test-models: build/models/.bevops $(OLD_PYG) $(OLD_MMCV)
	$(LITE) -m pytest --confcutdir=tests/models tests/models/lite $(MODELS_ARGS)
	$(WITH_OLD_PYG) $(LITE) -m pytest --confcutdir=tests/models tests/models/lite/test_geometric.py $(MODELS_ARGS)
	PYTHONPATH=$(CURDIR)/$(OLD_MMCV) $(LITE) -m pytest --confcutdir=tests/models tests/models/old_mmcv
	$(WITH_OLD_PYG) $(COMPILED) -m pytest --confcutdir=tests/models tests/models/compiled $(MODELS_ARGS)

time-models: build/models/.bevops $(OLD_PYG)
	$(LITE) tests/models/timing.py deformable_detr rt_detr $(MODELS_ARGS)
	$(WITH_OLD_PYG) $(COMPILED) tests/models/timing.py pointpillars pointnet $(MODELS_ARGS)
	$(COMPILED) tests/models/timing.py second fcos3d --threads 1 --rounds 2 $(MODELS_ARGS)

# PyTorch Geometric 2.8 needs torch.jit.script, which the newest PyTorch has dropped.
.venv-lite/.clients: FROM_CONDA = 'pytorch=2.10=cpu*' 'torchvision=*=cpu*'
.venv-lite/.clients: FROM_PYPI = --group build transformers torch_geometric mmengine-lite opencv-python-headless
# mmdetection3d refuses mmcv 2.2.
.venv-lite/.clients: WITHOUT_DEPENDENCIES = mmcv-lite==2.1.0
.venv-compiled/.clients: FROM_CONDA = 'pytorch=2.5.1=cpu*' mmcv=2.2 pytorch_cluster=1.6.3 \
  pytorch_scatter=2.1.2 'torchvision=*=cpu*' 'py-opencv=*=headless*'
.venv-compiled/.clients: FROM_PYPI = spconv==2.3.8

.venv-lite/.clients .venv-compiled/.clients: tools/model-clients.txt tools/model-imports.txt
	@command -v $(CONDA) >/dev/null || { echo 'Install micromamba, or set CONDA to mamba or conda.'; exit 1; }
	rm -rf $(@D)
	$(CONDA) create --yes --quiet --prefix $(CURDIR)/$(@D) --override-channels -c conda-forge \
	  python=3.11 'pip>=25.1' 'setuptools<80' $(FROM_CONDA)
	$(@D)/bin/python $(MODELS_PIP) pytest -r tools/model-imports.txt $(FROM_PYPI)
	$(@D)/bin/python $(MODELS_PIP) --no-deps -r tools/model-clients.txt $(WITHOUT_DEPENDENCIES)
	touch $@

build/models/.bevops: .venv-lite/.clients .venv-compiled/.clients $(SOURCES) | $(ONNXRUNTIME)
	$(NEED) libhwy-dev
	rm -rf build/models/wheel
	$(LITE) -m pip wheel --quiet . --no-deps --no-build-isolation --wheel-dir build/models/wheel \
	  -C build-dir=build/models -C cmake.define.BEVOPS_CUDA=OFF -C cmake.define.$(ONNXRUNTIME_HEADERS)
	$(LITE) $(MODELS_PIP) --no-deps --force-reinstall build/models/wheel/*.whl
	$(COMPILED) $(MODELS_PIP) --no-deps --force-reinstall build/models/wheel/*.whl
	touch $@

$(OLD_PYG): | .venv-lite/.clients
	$(LITE) $(MODELS_PIP) --no-deps --target $@ torch_geometric==2.7.0

$(OLD_MMCV): | .venv-lite/.clients
	$(LITE) $(MODELS_PIP) --no-deps --no-build-isolation --target $@ mmcv==1.4.0
