.PHONY: dist test-packages

# An sdist, and a wheel built from it, in dist/.
dist: .venv/.group-packages
	python -m build

# One test has CMake download Highway. With no network, give HIGHWAY_SOURCE=folder.
test-packages: .venv/.group-packages
	$(NEED) git ninja-build ccache
	pytest --confcutdir=tests/packages tests/packages $(if $(HIGHWAY_SOURCE),--highway-source=$(HIGHWAY_SOURCE))
