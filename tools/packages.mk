.PHONY: dist test-packages

# An sdist, and a wheel built from it, in dist/.
dist: .venv/.group-packages
	python -m build

# One test has CMake download Highway. With no network, give HIGHWAY_SOURCE=folder.
test-packages: .venv/.group-packages
	$(NEED) g++-12 git ninja-build ccache
	CXX=g++-12 pytest tests/packages $(if $(HIGHWAY_SOURCE),--highway-source=$(HIGHWAY_SOURCE))
