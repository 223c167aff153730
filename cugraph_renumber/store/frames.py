from cugraph_renumber.store.layouts import concatenate as concatenate
